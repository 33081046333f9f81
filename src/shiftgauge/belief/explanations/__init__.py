"""Hypotheses about how the target arose from the source, one a file."""
