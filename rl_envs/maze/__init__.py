"""The ghost maze: eat every dot, and keep away from the ghosts."""
