"""Slow, obvious NumPy and SciPy versions of the kernels, for tests and benchmarks."""
