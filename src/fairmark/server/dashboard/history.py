"""An agent's story, laid out on the time of its work."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from fairmark.audit import tallies
from fairmark.audit.results import Finding
from fairmark.audit.story import Spell, Story
from fairmark.core.scoring.odds import wilson
from fairmark.model.terms import AGAINST, COUNTED
from fairmark.model.views import IncidentView
from fairmark.model.work import ScoredOutcome, Skill
from fairmark.server.dashboard.timeline import Level, Timeline

_MOST_POINTS, _LEAST_TASKS_A_POINT = 40, 15
_MOST_TOLD, _MOST_VERSIONS, _MOST_FAILURES = 3, 6, 8


class History(NamedTuple):
    time: Timeline
    tasks: int
    graded: bool  # if not, the line is of running to the end
    levels: list[Level]
    findings: list[Finding]
    versions: list[tuple[str, datetime]]
    outages: list[IncidentView]
    penalised: list[Spell]
    failures: list[ScoredOutcome]  # the latest first


def history(agent: str, story: Story, incidents: Sequence[IncidentView]) -> History:
    """Excused failures are in the line, so that an outage shows. A version that was only being tried is not."""
    own = sorted((scored for scored in story.work if not scored.rollout_id), key=attrgetter("at")) or story.work
    counted = [scored for scored in own if scored.outcome in COUNTED]
    graded = bool(_work(story, counted).graded)
    time = Timeline(own[0].at, own[-1].at)
    first_runs = {scored.version: scored.at for scored in reversed(own)}
    versions = sorted(((name, at) for name, at in first_runs.items() if name and at > time.start), key=lambda v: v[1])
    return History(
        time,
        len(own),
        graded,
        _levels(story, counted, graded=graded),
        sorted(story.findings, key=lambda finding: finding.began.task if finding.began else 0)[-_MOST_TOLD:],
        versions[-_MOST_VERSIONS:],
        [one for one in incidents if agent in one.agents and (one.end or time.end) >= time.start],
        story.penalised,
        [scored for scored in reversed(own) if scored.outcome in AGAINST][:_MOST_FAILURES],
    )


def _levels(story: Story, tasks: list[ScoredOutcome], *, graded: bool) -> list[Level]:
    """Each point rests on as many results as the next, and stands in the middle of their time."""
    known = [index for index, scored in enumerate(tasks) if scored.grades or not graded]
    if not known:
        return []
    points = max(1, min(_MOST_POINTS, len(known) // _LEAST_TASKS_A_POINT))
    edges = [0, *(known[len(known) * point // points] for point in range(1, points)), len(tasks)]
    levels = []
    for start, end in pairwise(edges):
        work = _work(story, tasks[start:end])
        rate, count = (work.success_rate, work.graded) if graded else (work.unfailed / work.tasks, work.tasks)
        if rate is not None:
            levels.append(Level(tasks[(start + end) // 2].at, rate, *wilson(rate * count, count)))
    return levels and [levels[0]._replace(at=tasks[0].at), *levels, levels[-1]._replace(at=tasks[-1].at)]


def _work(story: Story, tasks: Sequence[ScoredOutcome]) -> Skill:
    results = [tallies.result_of(story.state, scored) for scored in tasks]
    return tallies.work_of([results.count(result) for result in range(tallies.RESULTS)])
