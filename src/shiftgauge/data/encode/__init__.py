"""Typed columns to features."""
