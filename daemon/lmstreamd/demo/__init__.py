"""`lmstream demo`, and its sample: short pages that a language model wrote and labelled."""
