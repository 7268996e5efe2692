"""The ways to get from a model and rows to posterior draws. None knows of scikit-learn."""
