"""`explain`: worked solutions, update by update."""
