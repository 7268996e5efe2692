"""Duersch and Catanach's discretized posterior (SAND2021-11478), and a sampler for it."""
