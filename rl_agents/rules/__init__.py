"""The learning rules, one for each of the lecture's equations.

A rule is plain Python over rows of arrays. The training loops run it as it is, or compile it.
"""
