"""X and y in, weights out: the static and dynamic models. Knows no mouse."""
