"""The steps of ``assess``: the model's outputs, the metrics asked for, PHD, and the figures by class."""
