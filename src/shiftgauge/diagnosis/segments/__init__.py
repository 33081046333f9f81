"""For whom a model does worst: rules in the columns, clusters of images and texts, and a named column."""
