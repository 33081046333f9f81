"""The steps of ``audit``: from a filled sheet of either task to estimates."""
