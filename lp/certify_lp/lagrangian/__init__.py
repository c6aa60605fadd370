"""The LP relaxation: multipliers, the bound that they prove, and the ascent that finds them."""
