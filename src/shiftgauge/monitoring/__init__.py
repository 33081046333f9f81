"""The statistics of a stream of windows: each window's estimates, forecasts from earlier labels, and alerts."""
