"""Refinement: a large-margin layer whose prior comes from the class language models."""
