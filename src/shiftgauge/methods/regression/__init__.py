"""Learners for regression. They are fitted through ``fit_all``, and are not public."""
