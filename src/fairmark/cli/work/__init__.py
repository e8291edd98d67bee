"""Give out work and record it."""
