"""From outcomes to readings. Each source of verdicts has a channel, and so has what is known of every run.

A channel on which only bad news is ever reported, such as crashes or complaints, is *watched*: every task is a reading
of it. Most fleets never have such news, so a watch begins with the first, and then reads the work that is at hand.
"""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from operator import attrgetter

from fairmark.core.detection import measures, parts
from fairmark.core.detection.apply import baselines, gauges
from fairmark.core.detection.measures import MEASURES, SUCCESS
from fairmark.core.scoring.scored_outcomes import at_hand
from fairmark.model.evidence import Channel, Gauge, Reading, Watch
from fairmark.model.state import Agent, State
from fairmark.model.terms import GRADE, NEVER, RECORD, RUN
from fairmark.model.work import Attempts, ScoredOutcome

_LAG_FADES = 0.98  # with each complaint, so that one very late one does not hold the rest back for good


def observe(state: State, agent: Agent, scored: ScoredOutcome, now: datetime, *, in_order: bool) -> list[Reading]:
    """Take in the latest outcome, which must be among the agent's recent ones. Returns its readings of success."""
    taken = []
    for channel, bad in measures.readings_of(scored, state.policy.detection).items():
        if channel[1] == RUN or (state.complainers and _is_of_complaints(state, channel)):
            if bad:
                _watch(state, channel, scored, 0.0)
        else:
            reading = reading_of(scored, bad, in_order=in_order)
            gauges.observe(state, agent, channel, reading, _attempts(state, scored) if scored.task_id else None)
            if channel[0] == SUCCESS.trigger:
                taken.append(reading)
    for channel, watch in state.watches.items():
        due = now - timedelta(seconds=watch.lag_s) if watch.lag_s else None
        if _catch_up(state, agent, channel, due=due, in_order=in_order) and channel[0] == SUCCESS.trigger:
            taken += [reading for reading in agent.gauges[channel].readings[-1:] if reading.seq == scored.seq]
    return taken


def correct(
    state: State, agent: Agent, changes: Sequence[tuple[ScoredOutcome, ScoredOutcome]], now: datetime
) -> list[Reading]:
    """Returns the readings of success that are news, and no correction of an earlier one."""
    changed: dict[Channel, int] = {}
    taken = []
    for before, after in changes:
        for channel, news in _said(state, after).items():
            if news and (channel[1] == RUN or _is_of_complaints(state, channel)):
                _watch(state, channel, after, 0.0 if channel[1] == RUN else (now - after.at).total_seconds())
        earlier, later = _said(state, before), _said(state, after)
        for channel in earlier | later:
            was, bad, watch = earlier.get(channel), later.get(channel), state.watches.get(channel)
            if was == bad or (channel[1] == RUN and not watch):
                continue
            gauge, reading = gauges.of(agent, channel), None if bad is None else reading_of(after, bad)
            if watch and after.seq > gauge.heard_seq:
                _catch_up(state, agent, channel, up_to_seq=after.seq if bad else 0, due=NEVER)
                if after.seq >= agent.recent[0].seq if agent.recent else True:
                    continue
            if reading and was is None and channel[0] == SUCCESS.trigger:
                taken.append(reading)
            attempts = None if watch else _attempts(state, after)
            if reading and not watch and after.seq > (gauge.readings[-1].seq if gauge.readings else gauge.dropped_seq):
                gauges.observe(state, agent, channel, reading, attempts)
                continue
            gauges.revise(state, agent, channel, None if was is None else reading_of(before, was), reading, attempts)
            changed[channel] = after.seq if watch and watch.lag_s and bad else 0
    for channel, peak_from in changed.items():
        gauges.add_up(state, agent, channel, peak_from=peak_from)
    return taken


def stop_watching(state: State, source: str) -> None:
    """A source has given its first pass, so its silence on the other tasks was no good news after all."""
    channel = SUCCESS.trigger, source
    if state.watches.pop(channel, None) is None:
        return
    for agent in state.agents.values():
        if old := agent.gauges.get(channel):
            baselines.move(old.baseline, baselines.of_group(state, agent, channel), -1)
            agent.gauges[channel] = Gauge(accused=old.accused, accepted=old.accepted, since_seq=old.since_seq)
            in_order = all(reading.in_order for reading in old.readings)
            for scored in at_hand(agent):
                if (bad := _said(state, scored).get(channel)) is not None:
                    gauges.observe(state, agent, channel, reading_of(scored, bad, in_order=in_order))
            gauges.add_up(state, agent, channel)


def reading_of(scored: ScoredOutcome, bad: float, *, in_order: bool = True) -> Reading:
    kind = parts.kind_of_work(scored)
    return Reading(scored.seq, scored.at, kind, bad, scored.task_type or "", scored.version, scored.provider, in_order)


def _said(state: State, scored: ScoredOutcome) -> dict[Channel, float]:
    """Its readings, with a good one wherever a complaint could have come and has not."""
    if not (scored.counts and scored.evidence):
        return {}
    silent = {c: 0.0 for c, w in state.watches.items() if c[1] != RUN and scored.ran and scored.seq > w.after_seq}
    return silent | measures.readings_of(scored, state.policy.detection)


def _is_of_complaints(state: State, channel: Channel) -> bool:
    by_windows = state.policy.detection.method == "windows"
    return channel[1] in state.complainers and MEASURES[channel[0]].is_success and not by_windows


def _watch(state: State, channel: Channel, scored: ScoredOutcome, lag_s: float) -> None:
    # A named source may be new, and then its silence on earlier work says nothing.
    after_seq = 0 if channel[1] in (RUN, RECORD, GRADE) else scored.seq - 1
    watch = state.watches.get(channel) or state.watches.setdefault(channel, Watch(after_seq))
    watch.lag_s = max(lag_s, _LAG_FADES * watch.lag_s)


def _catch_up(
    state: State, agent: Agent, channel: Channel, *, due: datetime | None, up_to_seq: int = 0, in_order: bool = True
) -> bool:
    """Read the tasks whose bad news would have come by now: those done by `due`, and any up to `up_to_seq`."""
    gauge, recent = gauges.of(agent, channel), agent.recent
    heard_seq = max(gauge.heard_seq, state.watches[channel].after_seq)
    for index in range(bisect_right(recent, heard_seq, key=attrgetter("seq")), len(recent)):
        scored = recent[index]
        if due and scored.at > due and scored.seq > up_to_seq:
            break
        gauge.heard_seq = scored.seq
        if (bad := _said(state, scored).get(channel)) is not None:
            gauges.observe(state, agent, channel, reading_of(scored, bad, in_order=in_order))
    return gauge.heard_seq > heard_seq


def _attempts(state: State, scored: ScoredOutcome) -> Attempts | None:
    attempts = state.tasks.get(scored.task_id or "")
    is_known = attempts and attempts.tries and not scored.escalated and state.policy.detection.method != "windows"
    return attempts if is_known else None
