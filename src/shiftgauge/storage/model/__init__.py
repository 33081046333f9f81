"""The saved model: its folder, its answers for new rows, and its export."""
