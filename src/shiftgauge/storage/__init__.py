"""What users keep on disk: the saved model and the audit sheet, both versioned."""
