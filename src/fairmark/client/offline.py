"""What the client answers in the server's place, in the form of the server's own replies."""

from collections.abc import Mapping
from typing import Any

SUSPENDED = 6


def admission(agent: str, *, suspended: bool) -> dict[str, Any]:
    """The agent's limits are not known, so it has none, or if it was suspended then all."""
    free, share = not suspended, 0.0 if suspended else 1.0
    verdict = f"{agent} may take this task" if free else f"{agent} may not take this task: it was last seen suspended"
    return {
        "agent": agent,
        "allowed": free,
        "reason": f"{verdict}. Fairmark cannot be reached.",
        "retry_after": None,
        "limits": {
            **dict.fromkeys(["compute", "cpu", "memory", "network", "hardest_task"], share),
            **dict.fromkeys(["rate_per_hour", "tokens_left"], None if free else 0),
            **dict.fromkeys(["may_lead", "may_delegate", "may_act_irreversibly"], free),
            **dict.fromkeys(["supervised", "collaborates_supervised"], suspended),
            "priorities": ["P0", "P1", "P2", "P3"] if free else [],
            "qa": "standard" if free else "strict",
            "check_in_due": None,
        },
        "level": SUSPENDED if suspended else 0,
        "would_refuse": None,
        "brief": None,
        "available": True,
        "version": None,
        "offline": True,
    }


def receipt(outcome: Mapping[str, Any]) -> dict[str, Any]:
    known = {"id": outcome["id"], "agent": outcome.get("agent")}
    return {
        **known,
        **dict.fromkeys(["trust", "level", "enforced_level", "scope"]),
        "duplicate": False,
        "offline": True,
    }
