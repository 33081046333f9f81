"""The benchmarks of regression, on the natural shifts. See docs/regression.md."""
