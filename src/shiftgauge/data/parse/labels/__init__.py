"""The labels, and what a user says of them: classes or quantities, their shares, and their costs."""
