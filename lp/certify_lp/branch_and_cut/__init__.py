"""Branch and cut, which closes the gap that the LP leaves."""
