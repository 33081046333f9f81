"""The one intake: readers, column typing, encoding, and the domains that come out."""
