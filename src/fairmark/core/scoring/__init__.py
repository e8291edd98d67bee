"""An agent's marks: trust, reputation, and its chance of success."""
