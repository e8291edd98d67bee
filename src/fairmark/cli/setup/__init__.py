"""Set up a fleet."""
