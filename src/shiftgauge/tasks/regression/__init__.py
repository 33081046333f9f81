"""The label is a number: a location-scale model of how the target departs from the source."""
