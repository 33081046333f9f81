"""Discrepancy measures, bounds and accuracy estimators: arrays in, numbers out."""
