"""Accounts of why the target differs, one a file. Each gives every target row a distribution over labels."""
