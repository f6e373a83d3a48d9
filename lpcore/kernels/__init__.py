"""Every compiled function of the project, one algorithm to a file. Kernels trust their input."""
