"""One n-gram language model per class."""
