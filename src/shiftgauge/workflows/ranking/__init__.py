"""The steps of ``rank``: each source's health and its score."""
