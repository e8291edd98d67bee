"""What follows from evidence, and the way back."""
