"""The public calls. Each validates its arguments, calls the solver and returns the result."""
