"""Typed estimates: what a number is travels with it, and never in its name."""
