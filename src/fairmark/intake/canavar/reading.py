"""Check Canavar's files, and turn them into what a fleet can inherit."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from msgspec.structs import replace

from fairmark.errors import InputError
from fairmark.fleet import Fleet
from fairmark.intake.canavar.files import MATRIX, OURS, failure_id, files_at, origin_of
from fairmark.intake.canavar.nodes import Node
from fairmark.intake.options import Options
from fairmark.intake.reading import BadRows, Skipped
from fairmark.intake.sources import stage
from fairmark.intake.text import TextFile, decoded
from fairmark.model.inheritance import PastFailure, PastWork, Tally, graded_in
from fairmark.model.terms import Count, Moment, Name, Text

# With the fields that are kept, these tell one line from another. They are hashed, and not stored.
_TELLING = ("session", "agent_id", "detail", "file")


class _Work(NamedTuple):
    work: PastWork
    origin: str | None  # the fleet that exported it
    elsewhere: PastWork  # less what that fleet had recorded itself


class _Failure(NamedTuple):
    failure: PastFailure
    origin: str | None  # the fleet that recorded it


@dataclass
class Canavar:
    """Checked files. A fleet that reads its own export is not given back the work that it recorded itself."""

    skipped: Skipped
    files: list[str] = field(default_factory=list)
    _work: list[_Work] = field(default_factory=list)
    _failures: list[_Failure] = field(default_factory=list)

    @property
    def lines(self) -> int:
        return len(self._failures)

    def work_for(self, fleet: Fleet) -> list[PastWork]:
        own = origin_of(fleet)
        return [elsewhere if origin == own else work for work, origin, elsewhere in self._work]

    def failures_for(self, fleet: Fleet) -> list[PastFailure]:
        own = origin_of(fleet)
        return [failure for failure, origin in self._failures if origin != own]


def read_canavar(paths: Iterable[str | Path], options: Options | None = None) -> Canavar:
    """Each path is a folder or either file. Of the options, `encoding` and `skip_bad` apply."""
    options = options or Options()
    bad_rows = BadRows(skip=options.skip_bad)
    canavar = Canavar(bad_rows.skipped)
    found = {path.resolve(): (kind, path) for given in paths for kind, path in files_at(given).items()}
    if sum(kind == MATRIX for kind, _ in found.values()) > 1:
        raise InputError("there is more than one skill matrix", "Give the latest: its totals replace earlier ones.")
    for kind, path in found.values():
        with TemporaryDirectory(prefix="fairmark-") as scratch:
            text = decoded(stage(path, Path(scratch)), options.encoding)
            if kind == MATRIX:
                canavar._work += _matrix(text, bad_rows)
            else:
                canavar._failures += _ledger(text, bad_rows)
        canavar.files.append(text.source.name)
    return canavar


def _matrix(text: TextFile, bad_rows: BadRows) -> Iterator[_Work]:
    with text.open() as file:
        matrix = Node.parse(file.read().lstrip("\ufeff").rstrip(), text.source)
    if matrix.fields.get("agents") is None:
        raise matrix.located(InputError("agents is missing", "Give a skill matrix as Canavar writes it."))
    agents = matrix.child("agents")
    for key in agents.fields:
        try:
            profile = agents.child(key)
            work = _work(agents.checked(key, Name, "an agent's name", key.strip()), profile)
            ours = profile.child(OURS)
            origin = ours.get("recorded_in", Name)
            yield _Work(work, origin, _without(work, _work(work.agent, ours)) if origin else work)
        except InputError as error:
            bad_rows.refuse(error, error.place)


def _work(agent: str, profile: Node) -> PastWork:
    skills = profile.child("skills")
    by_type = [
        _tally(skills.child(key), "attempts", skills.checked(key, Name, "a skill's name", key.strip()))
        for key in skills.fields
    ]
    overall, last_active = _tally(profile, "total_tasks", None), profile.get("last_active", Moment)
    if not profile.child(OURS).fields:
        by_type = [_no_better_than(overall, tally) for tally in by_type]
    try:
        return PastWork(agent=agent, overall=overall, by_type=_with_work(by_type), last_active=last_active)
    except InputError as error:
        raise profile.located(error) from None


def _no_better_than(overall: Tally, skill: Tally) -> Tally:
    """Canavar takes for a skill's success whatever it did not see fail, so only the failures can be believed."""
    if not graded_in(overall):
        return replace(skill, successes=0)
    successes = min(skill.successes, round(graded_in(skill) * overall.successes / graded_in(overall)))
    return replace(skill, successes=successes, failures=graded_in(skill) - successes)


def _tally(node: Node, total: str, task_type: str | None) -> Tally:
    tasks, successes = node.require(total, Count), node.require("successes", Count)
    failures = node.get("failures", Count)
    try:
        failures = max(0, tasks - successes) if failures is None else failures
        return Tally(task_type=task_type, tasks=tasks, successes=successes, failures=failures)
    except InputError as error:
        raise node.located(error, total) from None


def _without(work: PastWork, recorded: PastWork) -> PastWork:
    parts = {tally.task_type: tally for tally in recorded.by_type}
    by_type = (_less(tally, parts.get(tally.task_type, Tally())) for tally in work.by_type)
    return replace(work, overall=_less(work.overall, recorded.overall), by_type=_with_work(by_type))


def _less(whole: Tally, part: Tally) -> Tally:
    tasks = max(0, whole.tasks - part.tasks)
    successes = min(tasks, max(0, whole.successes - part.successes))
    failures = min(tasks - successes, max(0, whole.failures - part.failures))
    return Tally(task_type=whole.task_type, tasks=tasks, successes=successes, failures=failures)


def _with_work(tallies: Iterable[Tally]) -> tuple[Tally, ...]:
    return tuple(tally for tally in tallies if tally.tasks)


def _ledger(text: TextFile, bad_rows: BadRows) -> Iterator[_Failure]:
    repeats: Counter[str] = Counter()
    for number, given in enumerate(text.lines(), 1):
        if line := given.lstrip("\ufeff").strip():
            try:
                yield _failure(Node.parse(line, text.source, number), repeats)
            except InputError as error:
                bad_rows.refuse(error, text.source.place(number))


def _failure(line: Node, repeats: Counter[str]) -> _Failure:
    group, ours = line.get("error_type", Name), line.child(OURS)
    failure = PastFailure(
        id=ours.get("id", Name) or "",
        agent=line.get("agent_type", Name) or line.get("agent", Name) or line.require("agent_type", Name),
        at=line.require("ts", Moment),
        task_type=line.get("task_type", Name),
        error_class=line.get("error_pattern", Name) or group or line.require("error_pattern", Name),
        error_group=group,
        lesson=line.get("lesson", Text),
    )
    if not failure.id:
        telling = [line.get(key, Any) for key in _TELLING if isinstance(line.fields.get(key), str)]
        content = failure_id(failure.agent, failure.at, group, failure.error_class, failure.lesson, telling)
        repeats[content] += 1
        failure = replace(failure, id=failure_id(content, repeats[content]))
    return _Failure(failure, ours.get("recorded_in", Name))
