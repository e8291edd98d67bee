"""Seeded fleets whose truth is known, run through a real `Fleet` on a virtual clock."""

from fairmark.simulation.scenarios import SCENARIOS, Scenario, Shape
from fairmark.simulation.trial import Fate, Trial, simulate
from fairmark.simulation.world import VirtualClock, World

__all__ = ["SCENARIOS", "Fate", "Scenario", "Shape", "Trial", "VirtualClock", "World", "simulate"]
