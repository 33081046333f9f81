"""The experiments of Lee et al. 2019: python -m benchmarks.paper --help."""
