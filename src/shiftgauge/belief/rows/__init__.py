"""What can be said of particular target rows: the labels that they may have, and which are unfamiliar."""
