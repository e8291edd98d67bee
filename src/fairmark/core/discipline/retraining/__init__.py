"""Courses, trials and briefs, and how an agent is getting on."""
