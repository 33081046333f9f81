"""Faults of a feed, found by how well the source predicts the target's rows once it is broken in the same way."""
