"""The algorithms of Duersch and Catanach, by their numbers in the report."""
