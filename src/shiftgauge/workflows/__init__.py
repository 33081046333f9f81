"""The calls behind the commands, each returning a frozen result."""
