"""A penalty stands only as long as the outcomes that it rested on."""

from collections.abc import Iterator, Set
from datetime import datetime
from math import isclose

from fairmark.core.detection import findings, incidents, measures, thresholds
from fairmark.core.discipline.penalties import ladder
from fairmark.core.routing.levels import WARNING
from fairmark.model.discipline import Penalty
from fairmark.model.events import Event
from fairmark.model.evidence import Case, Finding
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST


def reconsider(
    state: State, agent: Agent, corrected: Set[int], now: datetime, *, is_one_more: bool = False
) -> Iterator[Event]:
    """Look again at each penalty, past or present, whose evidence includes one of the `corrected` entries.

    Late verdicts fill in a case one by one, good and bad. So one more of them undoes it only if half of it is gone.
    """
    for penalty in resting_on(state, agent, corrected, is_one_more=is_one_more):
        borne_out = [
            _level_borne_out(state, agent, penalty, f, _is_cleared(c, corrected), is_one_more)
            for c in penalty.cases
            for f in c.findings
        ]
        supported = max(penalty.ordered_level, *borne_out)
        if supported == 0:
            yield from ladder.end(state, penalty, "withdrawn", now)
        elif supported < penalty.level and penalty.closed_at is None:
            yield from ladder.lower(state, penalty, supported, "reconsidered", now)


def resting_on(state: State, agent: Agent, corrected: Set[int], *, is_one_more: bool = False) -> Iterator[Penalty]:
    for penalty in standing_against(state, agent):
        if any(_rests_on(agent, finding, corrected, is_one_more) for finding in penalty.findings):
            yield penalty


def standing_against(state: State, agent: Agent) -> list[Penalty]:
    """The agent's penalties, past and present, that rest on evidence and have not been found unfair."""
    penalties = (state.penalties.get(penalty_id or "") for penalty_id in [*agent.past_penalties, agent.penalty_id])
    return [penalty for penalty in penalties if penalty and penalty.case and not penalty.unfair]


def acquitted_from(state: State, agent: Agent, seq: int) -> int:
    """The first entry behind a penalty that fell with the evidence from `seq` on, if nothing has taken its place."""
    last = state.penalties.get(agent.past_penalties[-1]) if agent.past_penalties and not agent.penalty_id else None
    if not (last and last.ending == "withdrawn" and last.case and seq < (last.closed_seq or 0)):
        return 0
    return min(finding.first_seq for finding in (last.first_case or last.case).findings)


def _rests_on(agent: Agent, finding: Finding, corrected: Set[int], is_one_more: bool) -> bool:
    if any(finding.first_seq <= seq <= finding.last_seq for seq in corrected):
        return True
    gauge = agent.gauges.get(measures.channel_of(finding))
    if is_one_more or gauge is None or not gauge.dropped_seq < finding.first_seq <= max(corrected):
        return False
    # Once its own outcomes have been corrected, a finding may be standing only on the work that came after them.
    own = [reading.bad for reading in findings.since_it_began(agent, finding) if reading.seq <= finding.last_seq]
    return not isclose(sum(own), finding.observed * finding.tasks)


def _is_cleared(case: Case, corrected: Set[int]) -> bool:
    failures = {exhibit.seq for exhibit in case.exhibits if exhibit.outcome in AGAINST}
    return bool(failures) and failures <= corrected


def _level_borne_out(
    state: State, agent: Agent, penalty: Penalty, finding: Finding, cleared: bool, is_one_more: bool
) -> int:
    if measures.of(finding).monitor:
        return 0 if incidents.covering(state, agent.profile.provider, None, finding.since) else penalty.level
    gauge = agent.gauges.get(measures.channel_of(finding))
    if gauge is None or (finding.first_seq <= gauge.dropped_seq and not cleared):
        return penalty.level  # the readings are not at hand, so only a reviewer can say
    if finding.basis == "threshold":
        again = thresholds.rechecked(state, agent, finding)
        return 0 if again is None else penalty.level if again.severity >= finding.severity else again.severity
    if is_one_more:
        return penalty.level if findings.strength_now(state, agent, finding, times=0.5) else 0
    return (0, WARNING, penalty.level)[findings.strength_now(state, agent, finding)]
