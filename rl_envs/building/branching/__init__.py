"""Reading the exact model out of an env, by replaying each step once for every way that its draws can go."""
