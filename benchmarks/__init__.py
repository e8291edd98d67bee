"""Measures of Fairmark beside its baselines. Run one with `python -m benchmarks.NAME --help`."""
