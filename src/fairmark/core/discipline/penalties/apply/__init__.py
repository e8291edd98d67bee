"""What the events of penalties and incidents do to the state."""
