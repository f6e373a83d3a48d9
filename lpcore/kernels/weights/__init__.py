"""Kernels of the combination rules and the weight searches."""
