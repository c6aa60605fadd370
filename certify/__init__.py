"""Clusterings with proved bounds, checkable proofs and measures of stability."""

import lazy_loader

# The names are in __init__.pyi. They load on first use, so that `certify verify` never waits for numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
