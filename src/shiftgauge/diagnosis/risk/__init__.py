"""What a model-risk review asks for beside the metrics: calibration by band, gaps between groups, and stability."""
