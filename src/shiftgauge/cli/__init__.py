"""The command line: argument parsing and exit codes. Nothing heavy is imported until a command runs."""

from shiftgauge.cli.running import main

__all__ = ["main"]
