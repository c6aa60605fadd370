"""One plot a file. Each draws on the `ax` that it is given, or else on a new figure, and returns the axes."""
