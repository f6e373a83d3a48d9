"""Kernels of the pitch tracker. They work in float32, and lanes are the times asked for."""
