"""Numbers and sections as people read them."""
