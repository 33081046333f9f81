"""The statistics of an audit: which rows to draw, and the exact interval."""
