"""Statistics on arrays: tests, folds, stacking, the bootstrap and Laplace's method."""
