"""Theorem 5.3's pairing of two solutions."""
