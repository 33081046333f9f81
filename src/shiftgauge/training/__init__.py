"""The one training loop, and networks that hold many members at once."""
