"""Measure domain shift, estimate accuracy without labels, rank sources and adapt models."""
