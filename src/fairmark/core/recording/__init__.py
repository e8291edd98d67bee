"""Taking in outcomes, conduct and the passing of time, and applying every event."""
