"""The scikit-learn surface: input, validation, storage and the three estimators."""
