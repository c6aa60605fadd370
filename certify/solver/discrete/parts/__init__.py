"""Solves separate regions of a problem separately, so that their trees add up and don't multiply."""
