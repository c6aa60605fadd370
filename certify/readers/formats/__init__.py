"""What a table or file means: points, pairs, a network or a benchmark."""
