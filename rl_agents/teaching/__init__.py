"""Worked solutions, fresh exercises and a checker for students' code."""
