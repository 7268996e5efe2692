"""Markov chains over the weights and the scales of their prior."""
