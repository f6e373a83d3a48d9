"""The probabilistic neural network (Specht 1990): a Gaussian unit on every training row."""
