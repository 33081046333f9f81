"""Learners for labels that are numbers. They are fitted through ``fit_all``, and are not public."""
