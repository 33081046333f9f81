"""The yardstick of ``compare``."""
