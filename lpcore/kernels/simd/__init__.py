"""The toolkit of every kernel: the decorator, the vector type and vector functions."""
