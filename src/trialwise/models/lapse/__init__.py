"""Fixed weights, with a floor and a ceiling on the probability."""
