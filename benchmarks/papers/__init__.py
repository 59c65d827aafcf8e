"""The experiments of the two papers that lmstream grew from."""
