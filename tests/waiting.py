PATIENCE = 240
"""Seconds to wait for a process or a future: enough to compile, and less than pytest allows a test."""
