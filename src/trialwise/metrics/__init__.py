"""Scores and outcomes in; curves, AUCs, intervals, thresholds and calibration out. Knows no model."""
