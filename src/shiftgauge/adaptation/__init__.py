"""From a belief to a model that can be saved, and how far that model may leave its baseline."""
