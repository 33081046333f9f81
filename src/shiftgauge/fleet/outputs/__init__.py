"""What a run writes. Each is made from the same standings, of every model, whether or not it failed."""
