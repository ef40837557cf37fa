"""Weights that take a random walk."""
