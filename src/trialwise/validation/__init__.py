"""Splits, cross-validation and ablation."""
