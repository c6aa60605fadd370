"""Perturbation resilience α."""
