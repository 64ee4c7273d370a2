"""Value functions: a table, a linear function and a neural network, behind one small interface."""
