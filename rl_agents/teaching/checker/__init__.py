"""`check`: testing a student's code, and naming the misconception behind a fault.

`checking` and `grading` are the doors. They hand each file to a process of its own (`processes`), in which
`examiner` finds the code (`source`, `finding`), runs it on small worlds (`learners`, `planners`) and compares
what it did with the right rule and with the wrong ones in `teaching.slips` (the `*_tests` files).
Where a name says nothing, `guessing` tries each meaning that it could have.
"""
