"""A posterior as an ONNX graph, which predicts without torch or this package.

What prediction does in NumPy is defined once: the export calls the very same functions, on symbols
that record each step. What it does in torch or to text is stated again, and tests hold the two
together.
"""
