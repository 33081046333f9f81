"""Learners that need no torch."""
