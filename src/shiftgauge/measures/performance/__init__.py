"""How well a model does: its answers against labels, real or believed."""
