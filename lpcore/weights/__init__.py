"""Combination rules and the searches for fusion weights, on plain arrays."""
