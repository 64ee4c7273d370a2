"""`check`: testing a student's code, and naming the misconception behind a fault."""
