"""Adapting a model of a number: the belief's posterior as its corrections, and a line through it and the user's."""
