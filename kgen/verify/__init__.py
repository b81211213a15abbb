"""`kgen test`: chooses cases for an op, runs them, and holds the results to NumPy."""
