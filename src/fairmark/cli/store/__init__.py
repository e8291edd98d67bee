"""Look after the store."""
