"""The two-choice task."""
