"""Worlds and tables as TOML and CSV files."""
