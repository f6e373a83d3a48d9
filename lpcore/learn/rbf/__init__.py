"""The radial basis function network: Gaussian units on some rows, under a linear output layer."""
