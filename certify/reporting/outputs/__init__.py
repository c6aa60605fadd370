"""The files in which rows and models are handed on, one module a format."""
