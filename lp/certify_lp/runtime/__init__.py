"""Compilation, threads, deadlines and logging."""
