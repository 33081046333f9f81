"""The candidates for a classifier, and the decision rule that chooses among them."""
