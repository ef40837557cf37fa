"""The analysis that every task shares: one unit, a population of them, and the verdict."""
