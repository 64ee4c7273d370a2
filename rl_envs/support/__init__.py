"""What the rest stands on: validation, names, atomic writes, plugins, and Numba."""
