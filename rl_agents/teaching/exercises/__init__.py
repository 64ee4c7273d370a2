"""`exercise`: fresh problems with their keys."""
