"""Folders that trialwise writes: results and simulated studies."""
