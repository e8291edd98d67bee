"""Write a fleet as Canavar's two files, with its fields and with the fields that people's queries expect."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from fairmark.errors import ConflictError
from fairmark.fleet import Fleet
from fairmark.fleet.plumbing import whole_log
from fairmark.intake.canavar.files import LEDGER, MATRIX, OURS, failure_id, origin_of
from fairmark.model.inheritance import PastFailure, PastWork, Tally, graded_in
from fairmark.model.terms import AGAINST
from fairmark.model.views import Details

_COMMON_ERRORS = 3


class Written(NamedTuple):
    agents: int
    failures: int


def write_canavar(fleet: Fleet, folder: str | Path, *, agent: str | None = None) -> Written:
    """Write every working agent, or one. Neither file may exist yet, and a failure leaves neither behind."""
    names = [standing.agent for standing in fleet.leaderboard()] if agent is None else [agent]
    details, origin = [fleet.details(name) for name in names], origin_of(fleet)
    errors: dict[str, Counter[str]] = {name: Counter() for name in names}
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as undo:
        for path in (folder / MATRIX, folder / LEDGER):
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                raise ConflictError(f"{path} already exists", "Give a folder without Canavar's files.") from None
            undo.callback(path.unlink)
        with (folder / LEDGER).open("wb") as ledger:
            for failure, recorded_in in _failures(fleet, agent, origin):
                if failure.agent in errors:
                    errors[failure.agent][failure.error_class] += 1
                    ledger.write(msgspec.json.encode(_line(failure, recorded_in)) + b"\n")
        agents = {name: _profile(each, errors[name], origin) for name, each in zip(names, details, strict=True)}
        matrix = msgspec.json.encode({"agents": agents, "updated_at": datetime.now(UTC)})
        (folder / MATRIX).write_bytes(msgspec.json.format(matrix) + b"\n")
        undo.pop_all()
    return Written(len(names), sum(counts.total() for counts in errors.values()))


def _failures(fleet: Fleet, agent: str | None, origin: str) -> Iterator[tuple[PastFailure, str | None]]:
    """Those that were inherited, and then the fleet's own as they stand now: graded, amended, and not excused."""
    own: dict[int, PastFailure] = {}

    def settle(seq: int, name: str | None, outcome: Mapping[str, Any]) -> None:
        earlier = own.pop(seq, None)
        if outcome["outcome"] in AGAINST and not outcome["excused"]:
            fields = {
                "id": failure_id(origin, seq),
                "agent": name,
                "at": outcome["at"],
                "task_type": outcome.get("task_type"),
                "error_class": outcome.get("error_class") or outcome["outcome"],
                "error_group": outcome["outcome"],
                "lesson": outcome.get("lesson") or (earlier and earlier.lesson),
            }
            own[seq] = msgspec.convert(fields, PastFailure)

    for entry in whole_log(fleet, agent=agent, kinds=["failure_inherited", "recorded", "corrected"]):
        data = entry.data
        if entry.kind == "failure_inherited":
            yield msgspec.convert(data["failure"], PastFailure), None
        elif entry.kind == "recorded":
            settle(entry.seq, entry.agent, {"at": entry.at, "excused": data.get("excused"), **data["report"]})
        else:
            for change in data["changes"]:
                settle(change["after"]["seq"], entry.agent, {"lesson": data.get("lesson"), **change["after"]})
    yield from ((own[seq], origin) for seq in sorted(own))


def _line(failure: PastFailure, recorded_in: str | None) -> dict[str, Any]:
    return {
        "ts": failure.at,
        "session": "",
        "agent": failure.agent,
        "agent_id": failure.agent,
        "agent_type": failure.agent,
        "task_type": failure.task_type,
        "error_type": failure.error_group or "",
        "error_pattern": failure.error_class,
        "detail": "",
        "file": "",
        "lesson": failure.lesson or "",
        OURS: {"id": failure.id, "recorded_in": recorded_in},
    }


def _profile(details: Details, errors: Counter[str], origin: str) -> dict[str, Any]:
    standing = details.standing
    past = details.inherited or PastWork(agent=standing.agent, overall=Tally(), by_type=())
    past_skills = {tally.task_type: tally for tally in past.by_type}
    successes = details.figures.completed + past.overall.successes
    skills, own_skills = {}, {}
    for skill in details.affinities:
        before = past_skills.get(skill.task_type, Tally())
        if skill.tasks:
            rate = round(skill.successes / skill.tasks, 2)
            skills[skill.task_type] = {"attempts": skill.tasks, "successes": skill.successes, "rate": rate}
        if own := skill.tasks - graded_in(before):
            own_skills[skill.task_type] = {"attempts": own, "successes": skill.successes - before.successes}
    return {
        "name": standing.agent,
        "score": standing.reputation,
        "tier": standing.tier,
        "provisional": standing.provisional,
        "trust": standing.trust,
        "total_tasks": standing.tasks,
        "successes": successes,
        "failures": standing.graded - successes,
        "success_rate": round(standing.success_rate or 0, 2),
        "skills": skills,
        "common_errors": [f"{name} ({count}x)" for name, count in errors.most_common(_COMMON_ERRORS)],
        "last_active": max(filter(None, [details.figures.last_graded_at, past.last_active]), default=""),
        OURS: {
            "recorded_in": origin,
            "total_tasks": standing.tasks - past.overall.tasks,
            "successes": details.figures.completed,
            "failures": standing.graded - successes - past.overall.failures,
            "skills": own_skills,
        },
    }
