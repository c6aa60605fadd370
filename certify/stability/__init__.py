"""How stable a clustering is: one module a notion."""
