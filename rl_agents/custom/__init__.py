"""Agents written in plain Python: their interface, and how they are run, loaded and saved."""
