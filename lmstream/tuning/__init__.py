"""Choosing what the user left open, from held-out predictions on the training data alone."""
