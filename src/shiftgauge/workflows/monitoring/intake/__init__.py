"""Taking a log and its labels into the state: read, matched to the rows that it has, and filed by window."""
