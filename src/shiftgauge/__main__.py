"""``python -m shiftgauge``."""

from shiftgauge.cli import main

main()
