"""The problem as the user stated it."""
