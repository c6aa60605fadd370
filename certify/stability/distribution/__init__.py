"""Distribution stability β, and the structure that follows from it."""
