"""Asking any agent for its values and its policy, and having it play."""
