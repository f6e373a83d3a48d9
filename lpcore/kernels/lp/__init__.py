"""Kernels of linear prediction. Lanes are frames."""
