"""Kiral, Moellenhoff and Khan's Lie-group Bayesian learning rule (arXiv 2303.04397)."""
