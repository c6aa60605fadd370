"""Centres anywhere."""
