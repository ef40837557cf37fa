"""Predictors as terms: from what a user types, and a table, to the columns of a design."""
