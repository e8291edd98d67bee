"""The presets, and how a policy document is laid over one."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from fairmark.model.parsing import parse
from fairmark.model.policy import Policy

PRESETS: Mapping[str, Mapping[str, Mapping[str, object]]] = {
    "default": {},
    "classic": {
        "trust": {"failure_scaled": False, "failure_floor": 0},
        "reputation": {
            "window_tasks": 0,
            "failure_counts_as_retries": False,
            "balance_most_gain": 1e12,
            "balance_most_loss": 1e12,
            "provisional_under_tasks": 0,
            "tier_s_sampled": 0,
            "ungraded_is_success": True,
        },
        "routing": {
            "prediction": "weighted",
            "p0": "trust",
            "p1": "affinity",
            "p2": "round_robin",
            "p3": "affinity",
            "p0_trust_over": 70,
            "p2_trust_over": 40,
            "longest_waiting_every_tasks": 0,
            "runner_up_every_tasks": 0,
            "probes": "at_least",
            "never_strand": False,
        },
        "detection": {"method": "windows", "repeats_within_tasks": 0, "concerns": []},
        "context": {"detect_outages": False, "conclusive_least_level": 1, "several_triggers": "mean"},
        "discipline": {"highest_automatic_level": 6, "targets": "absolute", "fleet_cap": 1, "spare_last_agent": False},
        "appeals": {
            "while_in_force": False,
            "outlier_supports_appeal": True,
            "seats": [
                {"role": "coordinator", "must_vote": True},
                {"role": "peer"},
                {"role": "peer"},
                {"role": "person"},
            ],
            "quorum": 2,
        },
        "fairness": {"needs_significance": False},
    },
}


def policy_from(document: Mapping[str, Any], *, place: str = "policy") -> Policy:
    """The preset that the document names, with the document's own values on top."""
    merged = dict(document)
    for section, values in PRESETS.get(str(document.get("preset")), {}).items():
        given = document.get(section, {})
        merged[section] = {**values, **given} if isinstance(given, Mapping) else given
    return parse(Policy, merged, place=place)


def departures(policy: Policy) -> dict[str, Any]:
    """The shortest document that gives this policy: its preset, and the values that differ from that."""
    document: dict[str, Any] = {"preset": policy.preset}
    for section, key, _, value in _differences(policy_from(document), policy):
        document.setdefault(section, {})[key] = value
    return document


def changes(old: Policy, new: Policy) -> list[str]:
    said = [f"preset from {old.preset} to {new.preset}"] if old.preset != new.preset else []
    return said + [f"{part}.{key} from {_spelt(a)} to {_spelt(b)}" for part, key, a, b in _differences(old, new)]


def _differences(old: Policy, new: Policy) -> Iterator[tuple[str, str, Any, Any]]:
    before = msgspec.to_builtins(old)
    for section, values in msgspec.to_builtins(new).items():
        for key, value in values.items() if isinstance(values, dict) else ():
            if before[section].get(key) != value:
                yield section, key, before[section].get(key), value


def _spelt(value: object) -> str:
    return msgspec.json.encode(value).decode().removesuffix(".0")
