"""For whom a model does worst: rules in the columns, clusters of pictures and texts, and a named column."""
