"""What users keep on disk: the saved model, the audit sheet and the monitor's state, each versioned."""
