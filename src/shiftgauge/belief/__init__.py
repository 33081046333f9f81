"""What the target's labels probably are, and so what any metric probably is."""
