"""Kernels of Fuzzy ART."""
