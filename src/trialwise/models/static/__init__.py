"""Fixed weights: logistic regression."""
