"""The problem as the user stated it, and the results."""
