"""The proof file and its checker."""
