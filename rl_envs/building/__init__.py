"""Building an MDP from arrays, a grid, a function, a toy-text table or an env."""
