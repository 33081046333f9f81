"""Scripts that make every figure in docs/. Run one with ``python -m benchmarks.NAME``."""
