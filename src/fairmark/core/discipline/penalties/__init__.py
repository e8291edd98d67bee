"""From evidence to a penalty, and from a correction or an outage back to none. Start at `judging`."""
