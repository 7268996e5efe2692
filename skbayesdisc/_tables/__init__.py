"""From the table that a user has to the inputs of a network, in NumPy."""
