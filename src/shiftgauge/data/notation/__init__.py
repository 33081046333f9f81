"""How people write words, numbers and dates."""
