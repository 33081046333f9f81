"""What is known of the target's labels, and the belief that follows from it."""
