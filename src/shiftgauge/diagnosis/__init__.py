"""What moved, what broke, and where the model is disputed."""
