"""Kernels of the classifiers."""
