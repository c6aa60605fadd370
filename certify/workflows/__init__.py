"""The public calls, which only wire search, bounds and proofs together."""
