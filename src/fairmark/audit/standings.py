"""Each agent's figures over the whole history, and who is best at what."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from fairmark.audit import tallies
from fairmark.audit.episodes import Episode
from fairmark.audit.replay import Replay
from fairmark.audit.results import AgentRow, Contest, RankedOn, Rate, Stretch, Trajectory, TypeRow
from fairmark.audit.series import Point
from fairmark.audit.tracks import EXCUSED
from fairmark.core.oversight import standings
from fairmark.core.oversight.standings import ratio
from fairmark.core.scoring.odds import differ, wilson
from fairmark.model import work
from fairmark.model.state import Agent, State

_FEW_TASKS = 10
# A trajectory has about this many stretches, each long enough for its rate to mean something.
_STRETCHES, _LEAST_STRETCH = 40, 20


class _Entrant(NamedTuple):
    agent: str
    rate: Rate
    independent_share: float

    @property
    def weight(self) -> tuple[int, int]:
        """Successes and tasks as evidence: five tries at one task are not five tasks."""
        tasks = max(1, round(self.rate.tasks * self.independent_share))
        return round(self.rate.share * tasks), tasks

    @property
    def interval(self) -> tuple[float, float]:
        tasks = self.rate.tasks * self.independent_share
        return wilson(self.rate.share * tasks, tasks)


def ranked_on(state: State) -> RankedOn:
    return "running" if state.work.overall.ungraded and not state.work.overall.verdicts else "success"


def row_of(replay: Replay, name: str, episodes: Sequence[Episode]) -> AgentRow:
    state, track = replay.state, replay.tracks[name]
    agent = state.agents[name]
    details = standings.details(state, agent, state.clock)
    standing, whole, outcomes = details.standing, agent.work.overall, agent.totals.outcomes
    lasting, present = _lasting(episodes), _present_work(agent, episodes)
    skills = (
        TypeRow(
            task_type=kind.task_type,
            tasks=of_type.tasks,
            successes=of_type.successes,
            affinity=kind.affinity,
            graded=of_type.graded,
            success_rate=of_type.success_rate,
            record=standings.record_of(of_type),
        )
        for kind in details.affinities
        if (of_type := present.get(kind.task_type))
    )
    low, high = _Entrant(name, _rate(whole, "success"), track.independent_share).interval
    scored, lacking = track.scores()
    return AgentRow(
        agent=name,
        tasks=standing.tasks,
        graded=whole.graded,
        successes=whole.successes,
        success_rate=whole.success_rate,
        low=low,
        high=high,
        success_rate_all_rows=round((whole.success_rate or 0) * whole.tasks, 6) / standing.tasks,
        peers_rate=_peers_rate(state, agent),
        ungraded=whole.ungraded,
        system_errors=outcomes.get("system_error", 0),
        cancelled=outcomes.get("cancelled", 0),
        excused=details.figures.excused,
        cost_usd=details.figures.cost_usd,
        cost_per_success_usd=details.figures.cost_per_success_usd,
        changed_at_task=lasting.signal.onset.tasks + 1 if lasting else None,
        present=_rate(_in_all(present), "success"),
        independent_share=track.independent_share,
        skills=tuple(skills),
        trust=standing.trust,
        status=standing.status,
        reputation=standing.reputation,
        tier=standing.tier,
        provisional=standing.provisional,
        level=standing.level,
        peak_level=replay.peak_level(name),
        record=standings.record_of(whole),
        ran_share=standing.ran_share,
        crashes=whole.crashes,
        complaints=whole.complaints if whole.ungraded else 0,
        unfailed_share=ratio(whole.unfailed, whole.tasks),
        scored=round(scored),
        mean_quality=ratio(scored - lacking, scored),
        typical_duration_s=track.durations.percentile(0.5),
        slow_duration_s=track.durations.percentile(0.95),
        typical_cost_usd=track.costs.percentile(0.5),
        high_cost_usd=track.costs.percentile(0.95),
    )


def contests(
    replay: Replay, rows: Sequence[AgentRow], episodes: Mapping[str, Sequence[Episode]]
) -> tuple[Contest | None, tuple[Contest, ...]]:
    """Who is best at all work, and at each task type, the commonest first."""
    basis = ranked_on(replay.state)
    fields: dict[str | None, list[_Entrant]] = defaultdict(list)
    for row in rows:
        present = _present_work(replay.state.agents[row.agent], episodes[row.agent])
        for task_type, done in [(None, _in_all(present)), *present.items()]:
            if task_type != "" and (rate := _rate(done, basis)).tasks:
                fields[task_type].append(_Entrant(row.agent, rate, row.independent_share))
    found = {task_type: _contest(task_type, field) for task_type, field in fields.items()}
    overall = found.pop(None, None)
    return overall, tuple(sorted(found.values(), key=lambda contest: (-contest.everyone.tasks, contest.task_type)))


def trajectory_of(replay: Replay, name: str, *, timed: bool, ordered: bool) -> Trajectory:
    points = replay.tracks[name].series.points
    first, last = points[0], points[-1]
    basis: RankedOn = "success" if replay.state.agents[name].work.overall.graded else "running"

    def between(start: Point, end: Point) -> Rate:
        return _rate(tallies.work_of(end.counts_since(start)), basis)

    tasks = between(first, last).tasks
    length = max(tasks / _STRETCHES, min(_LEAST_STRETCH, tasks / 4))
    edges = [first]
    for point in points[1:-1]:
        is_far = point.tasks - edges[-1].tasks >= length and between(edges[-1], point).tasks >= length
        if is_far and between(point, last).tasks >= length / 2:
            edges.append(point)
    return Trajectory(
        first_at=first.at if timed else None,
        last_at=last.at if timed else None,
        ordered=ordered,
        graded=basis == "success",
        success=tuple(
            Stretch(start.tasks, end.tasks, rate.share)
            for start, end in pairwise([*edges, last])
            if (rate := between(start, end)).tasks
        ),
        excused=tuple(
            Stretch(start.tasks, end.tasks, excused)
            for start, end in pairwise(points)
            if (excused := end.counts[EXCUSED] - start.counts[EXCUSED]) > 0
        ),
        levels=tuple(replay.levels(name)),
    )


def _rate(done: work.Skill, basis: RankedOn) -> Rate:
    if basis == "running":
        return Rate.of(done.unfailed, done.tasks)
    return Rate(round((done.success_rate or 0) * done.graded, 6), done.graded, done.success_rate)


def _lasting(episodes: Sequence[Episode]) -> Episode | None:
    return next((e for e in reversed(episodes) if e.turn is None and e.subject.measure.counts_failures), None)


def _present_work(agent: Agent, episodes: Sequence[Episode]) -> dict[str, work.Skill]:
    """By task type, since the last change that lasted."""
    present = dict(agent.work.by_type)
    if lasting := _lasting(episodes):
        for task_type, earlier in lasting.signal.earlier_work.items():
            since = standings.less(present[task_type], [tallies.work_of(earlier)])
            present[task_type] = tallies.work_of(tallies.counts_of(since))
    return {task_type: done for task_type, done in present.items() if done.tasks}


def _in_all(by_type: Mapping[str, work.Skill]) -> work.Skill:
    return tallies.work_of(tallies.summed(map(tallies.counts_of, [work.Skill(), *by_type.values()])))


def _contest(task_type: str | None, entrants: list[_Entrant]) -> Contest:
    # By the foot of the interval, so that 2 of 2 does not beat 95 of 100.
    best, *others = sorted(entrants, key=lambda entrant: (-entrant.interval[0], -entrant.rate.share))
    rivals = [o.agent for o in others if o.rate.share >= best.rate.share or not differ(*best.weight, *o.weight)]
    sureness: Literal["clear", "close", "too_few", "alone"] = "close" if rivals else "clear"
    if best.weight[1] < _FEW_TASKS:
        sureness = "too_few"
    elif not others:
        sureness = "alone"
    low, high = best.interval
    return Contest(
        task_type=task_type,
        agent=best.agent,
        best=best.rate,
        low=low,
        high=high,
        everyone=Rate.of(sum(e.rate.good for e in entrants), sum(e.rate.tasks for e in entrants)),
        runner_up=others[0].agent if others else None,
        runner_up_rate=others[0].rate.rate if others else None,
        rivals=tuple(rivals),
        sureness=sureness,
    )


def _peers_rate(state: State, agent: Agent) -> float | None:
    expected = tasks = 0.0
    for task_type, own in agent.work.by_type.items():
        if (rate := standings.less(state.work.by_type[task_type], [own]).success_rate) is not None:
            expected += own.tasks * rate
            tasks += own.tasks
    # Peers that did little of its kind of work are no measure of it.
    return expected / tasks if tasks > agent.work.overall.tasks / 2 else None
