"""The five classifiers on plain arrays: solvers, scaling and memory layout."""
