"""`check`: testing a student's code, and naming the misconception behind a fault.

`checking` and `grading` are the doors. They hand each file to a process of its own (`processes`), in which
`examiner` finds the code (`submission/`) and sets it an `exam`. That runs it on small `worlds`, and compares
what it did with the right rule and with the wrong ones in `teaching.slips` (`learning/` and `planning/`).
"""
