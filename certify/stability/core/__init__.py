"""The stable core among candidates, by probing."""
