"""Errors, estimates, seeds, devices and the other things that every layer uses."""
