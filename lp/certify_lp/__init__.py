"""Costs and lower bounds for k-median and k-means. Knows arrays, never files or users."""
