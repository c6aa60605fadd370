"""Lower bounds for centres anywhere: a growing master of candidates, and boxes that cover all others."""
