"""Audit a history, or compare two policies on it."""

from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import PurePath

from msgspec.structs import replace

from fairmark.audit import findings, remarks, savings, standings, versions
from fairmark.audit.comparison import NamedPolicy, compare, treatments
from fairmark.audit.episodes import episodes_of
from fairmark.audit.phrases import KINDS
from fairmark.audit.replay import Replay
from fairmark.audit.results import AgentRow, Audit, Finding, PenaltyStep, PolicyComparison
from fairmark.core.oversight.overview import overview
from fairmark.errors import InputError
from fairmark.intake import History
from fairmark.model.inputs import Report

Watch = Callable[[Iterable[Report]], Iterable[Report]]


def audit(
    history: History, policy: NamedPolicy, *, now: datetime, against: NamedPolicy | None = None, watch: Watch = iter
) -> Audit:
    """Judge a history under `policy`. `watch` may wrap each pass over the rows, to show progress."""
    baseline = treatments(_tried(history, against, now, watch)) if against else {}
    replay, timed = _tried(history, policy, now, watch), history.timed
    episodes = {name: episodes_of(track) for name, track in replay.tracks.items()}
    rows = [standings.row_of(replay, name, episodes[name]) for name in replay.tracks]
    ranked_on = standings.ranked_on(replay.state)
    rows.sort(key=_by_success if ranked_on == "success" else _by_running)

    found = [f for row in reversed(rows) for f in findings.of_agent(replay, row, episodes[row.agent], timed=timed)]
    found += map(findings.of_outage, replay.outages.values())
    found = sorted(versions.with_versions(found, replay, watch(history)), key=_importance)
    overall, task_types = standings.contests(replay, rows, episodes)
    ledger = replay.ledger.cells(
        changed={f.agent for f in found if f.agent and not f.ended and f.kind != "below_peers"}
    )
    trajectories = {
        name: standings.trajectory_of(replay, name, timed=timed, ordered=name not in history.unordered_agents)
        for name in replay.tracks
    }
    result = Audit(
        sources=tuple(PurePath(file.name).name for file in history.files),
        policy=policy.name,
        rows=history.rows,
        start=min(track.series.points[0].at for track in replay.tracks.values()) if timed else None,
        end=replay.state.clock if timed else None,
        summary="",
        findings=tuple(found),
        advice=(),
        overall=overall,
        task_types=task_types,
        agents=tuple(rows),
        penalties=tuple(
            PenaltyStep(
                agent=agent,
                level=move.level,
                after_tasks=move.after_tasks,
                at=move.at if timed else None,
                cause=move.cause,
                penalty_id=move.penalty_id,
                withdrawn=move.penalty_id in replay.withdrawn,
            )
            for agent, move in replay.raised
        ),
        notes=(),
        comparison=compare(policy.name, treatments(replay), against.name, baseline) if against else None,
        ranked_on=ranked_on,
        verdict_sources=overview(replay.state, replay.state.clock).sources,
        spared=tuple(findings.spared(replay, timed=timed)),
        offers=savings.offers(replay, ledger),
        savings=savings.savings(replay, ledger),
        trajectories=trajectories,
    )
    return replace(
        result,
        summary=remarks.summary(result, history, policy.policy),
        advice=tuple(remarks.advice(result, policy.policy)),
        notes=tuple(remarks.notes(result, history, policy.policy)),
    )


def compare_on_history(
    history: History, policy: NamedPolicy, against: NamedPolicy, *, now: datetime, watch: Watch = iter
) -> PolicyComparison:
    one, other = (treatments(_tried(history, side, now, watch)) for side in (policy, against))
    return compare(policy.name, one, against.name, other)


def _tried(history: History, named: NamedPolicy, now: datetime, watch: Watch) -> Replay:
    if not history.rows:
        place = ", ".join(file.name for file in history.files)
        raise InputError("there is no outcome to judge", "Give a file with at least one good row.", place=place)
    replay = Replay(named.policy)
    replay.run(watch(history), now)
    return replay


def _by_success(row: AgentRow) -> tuple[bool, bool, float, int, str]:
    return not row.graded, row.provisional, -(row.success_rate or 0), -row.graded, row.agent


def _by_running(row: AgentRow) -> tuple[float, int, str]:
    return -(row.unfailed_share or 0), -row.tasks, row.agent


def _importance(finding: Finding) -> tuple[int, bool, float]:
    """What still needs attention comes first, and then the larger change."""
    size = abs(finding.before.share - finding.during.share) if finding.before and finding.during else 0
    return list(KINDS).index(finding.kind), finding.ended is not None, -size
