"""Performance metrics, and the scorers that evaluate them on many labellings at once."""
