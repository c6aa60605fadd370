"""Derives both bounds from the data and the evidence, with numpy and the standard library alone."""
