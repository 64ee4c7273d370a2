"""`check`: testing a student's code, and naming the misconception behind a fault.

`checking` and `grading` are the entry points. They give each file a process of its own (`processes`).
There `examiner` finds the code (`submission/`), and `exam` runs it on small `worlds`. The tests in
`learning/` and `planning/` compare what it did with the right rule, and with the wrong ones in `slips`.

Code is called by the *role* of each parameter, such as "gamma" for one named `discount` (`submission.roles`).
The *offers* are what the checker has to pass for each role.
"""
