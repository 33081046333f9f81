"""Rows for a person to label: the audit sheet, and those that ``adapt`` asks for."""
