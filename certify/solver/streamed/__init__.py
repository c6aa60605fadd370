"""Clustering in a few passes over the rows, which may be in memory or in partitions on other machines."""
