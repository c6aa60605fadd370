"""Approximation stability: rivals show how much can move, and probes prove that no more can."""
