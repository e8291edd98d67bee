"""What people are shown: standings, explanations, alerts, and how fair it all is."""
