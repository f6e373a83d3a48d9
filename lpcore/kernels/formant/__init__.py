"""Kernels that turn spectra and poles into formants."""
