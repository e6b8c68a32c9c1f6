"""Describe the user's data: shapes, recipes for synthetic data, and the values that `--keep` saves."""
