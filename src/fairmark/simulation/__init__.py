"""Seeded fleets whose truth is known, run through a real `Fleet` on a virtual clock."""

from fairmark.simulation.running import Fate, Simulation, simulate
from fairmark.simulation.scenarios import SCENARIOS, Scenario, Shape
from fairmark.simulation.world import VirtualClock, World

__all__ = ["SCENARIOS", "Fate", "Scenario", "Shape", "Simulation", "VirtualClock", "World", "simulate"]
