"""The documented classes. Each is a thin view of the one result."""
