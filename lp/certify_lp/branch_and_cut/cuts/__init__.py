"""Chvátal–Gomory cuts modulo small primes."""
