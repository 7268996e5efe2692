"""Seeded scripts that print the tables in ``doc/``; run them with ``python -m``."""
