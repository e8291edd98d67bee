"""Discipline, and the way back."""
