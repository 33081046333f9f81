"""The monitor's state. Its format is released: see docs/monitor-state.md."""
