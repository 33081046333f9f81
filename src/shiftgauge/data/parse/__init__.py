"""Cells to typed columns, and the role of each column."""
