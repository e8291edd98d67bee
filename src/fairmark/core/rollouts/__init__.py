"""Trying a new version beside the present one, until it is promoted or rolled back. Start at `steps`."""
