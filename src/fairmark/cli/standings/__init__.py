"""See where agents stand."""
