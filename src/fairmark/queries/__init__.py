"""Questions about the state, answered as views. Like the rules, these are pure."""
