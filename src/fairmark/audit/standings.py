"""Each agent's figures over the whole history, and who is best at what."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from fairmark.audit.episodes import Episode
from fairmark.audit.replay import Replay
from fairmark.audit.results import AgentRow, Contest, Course, Rate, Skill, Stretch
from fairmark.core.detection.measures import MEASURES
from fairmark.core.oversight import standings
from fairmark.core.scoring.odds import differ, wilson
from fairmark.model.state import Agent, State

_FEW_TASKS = 10
# A course has about this many stretches, each long enough for its rate to mean something.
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


def row_of(replay: Replay, name: str, episodes: Sequence[Episode]) -> AgentRow:
    state, track = replay.state, replay.tracks[name]
    agent = state.agents[name]
    details = standings.details(state, agent, state.clock)
    standing, graded, outcomes = details.standing, agent.work.overall, agent.totals.outcomes

    lasting = (
        episodes[-1]
        if episodes and episodes[-1].turn is None and MEASURES[episodes[-1].measure].counts_failures
        else None
    )
    onset = lasting.signal.onset if lasting else track.series.points[0]
    tasks_before, successes_before = track.earlier_work[onset.seq] if lasting else (Counter[str](), Counter[str]())
    skills = (
        Skill(
            task_type=kind.task_type,
            tasks=kind.tasks - tasks_before[kind.task_type],
            successes=kind.successes - successes_before[kind.task_type],
            affinity=kind.affinity,
        )
        for kind in details.affinities
    )
    independent_share = track.independent / (track.independent + track.repeated) if track.independent else 1.0
    low, high = _Entrant(name, Rate.of(graded.successes, graded.tasks), independent_share).interval
    return AgentRow(
        agent=name,
        tasks=standing.tasks,
        graded=graded.tasks,
        successes=graded.successes,
        success_rate=graded.unfailed / graded.tasks if graded.tasks else None,
        low=low,
        high=high,
        success_rate_all_rows=graded.successes / standing.tasks,
        peers_rate=_peers_rate(state, agent),
        ungraded=outcomes.get("finished", 0),
        system_errors=outcomes.get("system_error", 0),
        cancelled=outcomes.get("cancelled", 0),
        excused=details.figures.excused,
        cost_usd=details.figures.cost_usd,
        cost_per_success_usd=details.figures.cost_per_success_usd,
        changed_at_task=onset.tasks + 1 if lasting else None,
        present=track.series.latest.since(onset),
        independent_share=independent_share,
        skills=tuple(skill for skill in skills if skill.tasks >= max(1, skill.successes)),
        trust=standing.trust,
        status=standing.status,
        reputation=standing.reputation,
        tier=standing.tier,
        provisional=standing.provisional,
        level=standing.level,
        peak_level=int(max((stretch.value for stretch in replay.levels(name)), default=0)),
    )


def overall(rows: Sequence[AgentRow]) -> Contest | None:
    entrants = [_Entrant(row.agent, row.present, row.independent_share) for row in rows if row.present.tasks]
    return _contest(None, entrants) if entrants else None


def by_task_type(rows: Sequence[AgentRow]) -> tuple[Contest, ...]:
    """The commonest type first."""
    entrants = defaultdict(list)
    for row in rows:
        for skill in row.skills:
            rate = Rate.of(skill.successes, skill.tasks)
            entrants[skill.task_type].append(_Entrant(row.agent, rate, row.independent_share))
    contests = (_contest(task_type, field) for task_type, field in entrants.items())
    return tuple(sorted(contests, key=lambda contest: (-contest.everyone.tasks, contest.task_type)))


def course_of(replay: Replay, name: str, *, timed: bool, ordered: bool) -> Course:
    points = replay.tracks[name].series.points
    last = points[-1]
    length = max(last.tasks / _STRETCHES, min(_LEAST_STRETCH, last.tasks / 4))
    edges = [points[0]]
    for point in points[1:-1]:
        if point.tasks - edges[-1].tasks >= length and last.tasks - point.tasks >= length / 2:
            edges.append(point)
    return Course(
        first_at=points[0].at if timed else None,
        last_at=last.at if timed else None,
        ordered=ordered,
        success=tuple(
            Stretch(start.tasks, end.tasks, end.since(start).good / tasks)
            for start, end in pairwise([*edges, last])
            if (tasks := end.since(start).tasks + end.excused - start.excused)
        ),
        excused=tuple(
            Stretch(start.tasks, end.tasks, end.excused - start.excused)
            for start, end in pairwise(points)
            if end.excused > start.excused
        ),
        levels=tuple(replay.levels(name)),
    )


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
        fleet = state.work.by_type[task_type]
        if fleet.tasks > own.tasks:
            expected += own.tasks * (fleet.successes - own.successes) / (fleet.tasks - own.tasks)
            tasks += own.tasks
    # Peers that did little of its kind of work are no measure of it.
    return expected / tasks if tasks > agent.work.overall.tasks / 2 else None
