"""Five classifiers as functions on plain arrays. The package `classifiers` checks input and calls them.

X is finite (rows, features), and labels are class indices from 0. Each model has a folder; the modules
beside those are what they share.
"""
