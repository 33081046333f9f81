"""``shiftgauge run``: every model of one file, brought up to date, shown and announced."""
