"""Judge a log."""
