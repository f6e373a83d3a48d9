"""Linear and quadratic discriminant analysis that copes with missing features."""
