"""Two sides' attempts become tasks, which are paired where both did them and otherwise grouped by type."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from fairmark.core.comparing import intervals
from fairmark.core.comparing.intervals import Block
from fairmark.core.comparing.sides import Attempt, Side
from fairmark.errors import InputError, shown
from fairmark.model.differences import MARGIN, Contender, Difference, MovedType
from fairmark.model.terms import AGAINST, FOR

Key = str | int  # a task with no id has a number that no other shares
Tasks = Mapping[Key, Sequence[Attempt]]


class Result(NamedTuple):
    task_type: str | None
    value: float
    passed: float


class NothingInCommonError(InputError):
    def __init__(self, baseline: str, candidate: str) -> None:
        super().__init__(
            f"{shown(baseline)} and {shown(candidate)} have no task and no task type in common",
            "Run both on the same tasks. To compare files as wholes all the same, give --column task_id= "
            "--column task_type=.",
        )


def compare(baseline: Side, candidate: Side, margin: float = MARGIN) -> Difference:
    sides = baseline.attempts, candidate.attempts
    typed_ids = any(map(_reuses_ids, sides))
    old_tasks, new_tasks = _tasks(sides[0], 0, typed_ids), _tasks(sides[1], len(sides[0]), typed_ids)
    shared = old_tasks.keys() & new_tasks.keys()
    if not shared and {a.task_type for a in sides[0]}.isdisjoint(a.task_type for a in sides[1]):
        raise NothingInCommonError(baseline.name, candidate.name)

    scored = all(map(_is_scored, sides))
    old, new = (
        ({}, {})
        if _only_complaints([*sides[0], *sides[1]])
        else (_results(old_tasks, scored), _results(new_tasks, scored))
    )
    pairs = [key for key in old if key in new]
    paired, apart = _blocks(old, new)
    together = Block([old[key].value for key in pairs], [new[key].value for key in pairs], paired=True)
    found = intervals.estimate([together, *apart.values()])
    verdict = intervals.verdict(found, margin) if found else "undecided"
    unpaired = sum(len(b.baseline) + len(b.candidate) for b in apart.values() if b.baseline and b.candidate)
    alike = shared if not unpaired else set()
    return Difference(
        verdict=verdict,
        difference=found.difference if found else None,
        low=found.low if found else -1.0,
        high=found.high if found else 1.0,
        margin=margin,
        measure="score" if scored else "success",
        paired=len(pairs),
        unpaired=unpaired,
        more_tasks=intervals.more_tasks(found, margin) if found and verdict == "undecided" else None,
        baseline=_contender(baseline, old_tasks, found.baseline if found else None, len(shared), alike),
        candidate=_contender(candidate, new_tasks, found.candidate if found else None, len(shared), alike),
        moved=_moved(paired, apart),
        broke=tuple(str(key) for key in pairs if old[key].passed > 0.5 > new[key].passed),
        fixed=tuple(str(key) for key in pairs if old[key].passed < 0.5 < new[key].passed),
    )


def _reuses_ids(attempts: Sequence[Attempt]) -> bool:
    """As when each data set of an eval numbers its tasks from 1."""
    typed = {(a.task_id, a.task_type) for a in attempts if a.task_id and a.task_type}
    return len(typed) > len({task_id for task_id, _ in typed})


def _tasks(attempts: Sequence[Attempt], first: int, typed_ids: bool) -> Tasks:
    tasks: dict[Key, list[Attempt]] = defaultdict(list)
    for number, a in enumerate(attempts, first):
        tasks[f"{a.task_type}/{a.task_id}" if typed_ids and a.task_id else a.task_id or number].append(a)
    return tasks


def _is_judged(attempt: Attempt) -> bool:
    return attempt.outcome in AGAINST or attempt.outcome == "success"


def _is_scored(attempts: Sequence[Attempt]) -> bool:
    """A failure with no score is worth 0, but a pass with none has no place on the scale."""
    judged = [a for a in attempts if _is_judged(a)]
    return any(a.score is not None for a in judged) and all(a.score is not None for a in judged if a.outcome in FOR)


def _only_complaints(attempts: Sequence[Attempt]) -> bool:
    """Thumbs down among ungraded work say nothing of how much was right."""
    outcomes = {attempt.outcome for attempt in attempts}
    return "finished" in outcomes and "success" not in outcomes


def _results(tasks: Tasks, scored: bool) -> dict[Key, Result]:
    """Every crash is known, but perhaps only a sample of verdicts. So crashes are sampled at the same rate."""
    known = {key: judged for key, attempts in tasks.items() if (judged := list(filter(_is_judged, attempts)))}
    crashes = [key for key, judged in known.items() if all(a.crashed for a in judged)]
    graded = len(known) - len(crashes)
    ungraded = sum(_ending(attempts) == "finished" for key, attempts in tasks.items() if key not in known)
    share = graded / (graded + ungraded) if ungraded else 1
    for number, key in enumerate(crashes):
        if round((number + 1) * share) == round(number * share):
            del known[key]
    results = {}
    for key, judged in known.items():
        passed = sum(a.outcome == "success" for a in judged) / len(judged)
        value = sum(a.score or 0 for a in judged) / len(judged) if scored else passed
        results[key] = Result(judged[0].task_type, value, passed)
    return results


def _ending(attempts: Sequence[Attempt]) -> str:
    """The most that is known of a task."""
    if any(map(_is_judged, attempts)):
        return "judged"
    return min((attempt.outcome for attempt in attempts), key=("finished", "system_error", "cancelled").index)


def _blocks(
    old: Mapping[Key, Result], new: Mapping[Key, Result]
) -> tuple[dict[str | None, Block], dict[str | None, Block]]:
    """For each task type, the tasks that both sides have a result for, and the rest."""
    values: dict[tuple[bool, str | None], tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for key in {**old, **new}:
        results = old.get(key), new.get(key)
        task_type = next((result.task_type for result in results if result and result.task_type), None)
        for side, result in zip(values[all(results), task_type], results, strict=True):
            if result:
                side.append(result.value)
    return (
        {name: Block(*sides, paired=True) for (paired, name), sides in values.items() if paired},
        {name: Block(*sides) for (paired, name), sides in values.items() if not paired},
    )


def _moved(*groups: Mapping[str | None, Block]) -> tuple[MovedType, ...]:
    names = {name for group in groups for name, b in group.items() if name and b.baseline and b.candidate}
    moved = [
        MovedType(task_type=name, tasks=round(found.tasks), difference=found.difference, low=found.low, high=found.high)
        for name in names
        if (found := intervals.estimate((group[name] for group in groups if name in group), looks=len(names)))
        and intervals.differs(found)
    ]
    return tuple(sorted(moved, key=lambda one: (one.difference, one.task_type)))


def _contender(side: Side, tasks: Tasks, rate: float | None, shared: int, alike: set[Key]) -> Contender:
    """Where only the tasks `alike` were compared, only they are priced."""
    endings = Counter(map(_ending, tasks.values()))
    priced = [a for key in alike or tasks for a in tasks[key] if a.outcome not in ("system_error", "cancelled")]
    return Contender(
        name=side.name,
        rate=rate,
        attempts=len(side.attempts),
        tasks=len(tasks),
        judged=endings["judged"],
        ungraded=endings["finished"],
        system_errors=endings["system_error"],
        cancelled=endings["cancelled"],
        alone=len(tasks) - shared,
        cost_usd=_mean(a.cost_usd for a in priced),
        duration_s=_mean(a.duration_s for a in priced),
    )


def _mean(amounts: Iterable[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return fmean(known) if known else None
