"""Upper bounds: the searches for good clusterings."""
