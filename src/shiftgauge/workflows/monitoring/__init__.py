"""The steps of ``monitor``."""
