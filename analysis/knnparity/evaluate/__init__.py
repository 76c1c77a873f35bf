"""Splits, the resampling loop, metrics and checks."""
