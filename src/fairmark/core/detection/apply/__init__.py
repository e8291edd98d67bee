"""How evidence is gathered: gauges, and the baselines that they learn."""
