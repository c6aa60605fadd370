"""What it costs to serve a client from a candidate, without an n×n matrix."""
