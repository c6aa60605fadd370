"""Sums over rows that add up in any order, and the bounds that follow from those sums alone."""
