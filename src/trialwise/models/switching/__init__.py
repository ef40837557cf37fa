"""Hidden states, each with weights of its own: the GLM-HMM."""
