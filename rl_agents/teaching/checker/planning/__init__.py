"""Giving models to a student's planner, and the tests of what it made of them."""
