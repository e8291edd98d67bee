"""LiteLLM: each deployment is an agent. Fairmark chooses among a group's deployments, and records every attempt."""

from fairmark.adapters.litellm.plugin import Fairmark

__all__ = ["Fairmark"]
