"""Lower bounds for centres anywhere: a growing pool of candidates, and boxes that cover all others."""
