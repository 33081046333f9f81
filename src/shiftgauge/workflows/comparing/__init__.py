"""The steps of ``compare``: from the models that are named to their gains, the verdict and the sheet."""
