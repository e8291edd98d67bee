"""Whether one agent, version or run does better than another."""
