"""The user's model, whatever it is, behind one call from rows to predictions.

A fitted model gets the user's raw rows, in the types, shape and column order that it was fitted on.
"""
