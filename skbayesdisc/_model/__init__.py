"""What is inferred: a network, a likelihood and a prior, in torch."""
