"""What a learner is told about its world: the spaces, the names, and a row for each state."""
