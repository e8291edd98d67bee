"""Trust, reputation and fair penalties for fleets of AI agents."""
