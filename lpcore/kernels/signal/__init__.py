"""Kernels of Fourier transforms, resampling, pitch and synthesis."""
