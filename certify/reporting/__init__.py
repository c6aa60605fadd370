"""Summaries, JSON, plots and report pages."""
