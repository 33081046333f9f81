"""The saved model: its folder, its predictions for new rows, and its export."""
