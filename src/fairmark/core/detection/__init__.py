"""Evidence that an agent is off. Start at `measures`, the table that the rest reads."""
