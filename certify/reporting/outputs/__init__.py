"""The files in which rows are handed on, one module a format."""
