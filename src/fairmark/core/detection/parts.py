"""Only this part: the narrowest share of an agent's work that explains a run of bad readings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from fairmark.model.discipline import Penalty
from fairmark.model.evidence import Case, Gauge, Part, Reading
from fairmark.model.state import Agent
from fairmark.model.terms import HARD_FROM, SIMPLE_UP_TO
from fairmark.model.work import ScoredOutcome

# In nats: what the rest of the work may add by a stray failure, and what shows a part to be in trouble, or well.
_STRAY, _IN_TROUBLE, _WELL = 2.0, 5.0, -2.0
_MOST_TYPES = 5
ESCALATION = "\0escalation"
# Trouble came with a version if it began within this many of that version's tasks.
_NEW_FOR_TASKS = 50


def kind_of_work(scored: ScoredOutcome) -> str:
    """Task type and band of difficulty, joined by a character that no name can hold. Escalations are a kind apart."""
    if scored.escalated:
        return ESCALATION
    if scored.difficulty is None:
        return scored.task_type or ""
    band = "simple" if scored.difficulty <= SIMPLE_UP_TO else "medium" if scored.difficulty < HARD_FROM else "hard"
    return f"{scored.task_type or ''}\0{band}"


def version_key(version: str) -> str:
    """Its place among a gauge's parts, behind a character that no task type can hold."""
    return f"\0{version}"


def is_in(reading: Reading, key: str) -> bool:
    return key == reading.task_type or (reading.version is not None and key == version_key(reading.version))


def narrowest(agent: Agent, gauge: Gauge, run: Sequence[Reading], weigh: Callable[[Reading], float]) -> Part | None:
    """None if the trouble is in all of its work."""
    by_type: dict[str, float] = defaultdict(float)
    by_version: dict[str, float] = defaultdict(float)
    for reading in run:
        by_type[reading.task_type] += weigh(reading)
        by_version[reading.version or ""] += weigh(reading)

    task_types, _ = _explaining(by_type)
    if len(task_types) > _MOST_TYPES or len(task_types) >= len(agent.work.by_type):
        task_types = ()
    versions, rest = _explaining(by_version)
    if len(versions) == 1 and (others := tuple(name for name in agent.versions if name not in versions)):
        earlier = [r for r in gauge.readings if r.version == versions[0] and r.seq < run[0].seq]
        if rest <= _WELL or len(earlier) < _NEW_FOR_TASKS:
            return Part(task_types=task_types, version=versions[0], other_versions=others)
    return Part(task_types=task_types) if task_types else None


def joined(part: Part | None, earlier: Part | None) -> Part | None:
    """One part that holds both."""
    if part is None or earlier is None:
        return None
    task_types = (
        tuple(sorted({*part.task_types, *earlier.task_types})) if part.task_types and earlier.task_types else ()
    )
    task_types = task_types if len(task_types) <= _MOST_TYPES else ()
    if others := tuple(name for name in part.other_versions if name in earlier.other_versions):
        return Part(task_types=task_types, version=part.version, other_versions=others)
    return Part(task_types=task_types) if task_types else None


def labels(part: Part) -> list[str]:
    """As `refunds`, `@v2` or `refunds@v2`."""
    return [f"{name}@{part.version}" if part.version else name for name in part.task_types or ("",)]


def scope(parts: Iterable[Part]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(label for part in parts for label in labels(part)))


def restricted(penalty: Penalty | None, case: Case) -> tuple[Part, ...]:
    """What a penalty restricts once it rests on this case too. No part means all the work."""
    parts = [finding.part for finding in case.findings]
    if penalty and penalty.ordered_level:
        return ()
    if penalty and penalty.case and penalty.case.conclusive:
        parts[:0] = penalty.parts or [None]
    return () if None in parts else tuple(dict.fromkeys(filter(None, parts)))


def _explaining(weights: dict[str, float]) -> tuple[tuple[str, ...], float]:
    """The names that hold the evidence, if the rest is well enough without them, and the weight of that rest."""
    worst = max(weights, key=weights.__getitem__)
    named = tuple(sorted(name for name, weight in weights.items() if name == worst or weight >= _IN_TROUBLE))
    rest = sum(weight for name, weight in weights.items() if name not in named)
    return (named if "" not in named and rest <= (_STRAY if len(named) == 1 else _WELL) else ()), rest
