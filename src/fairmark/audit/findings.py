"""The findings: who got worse or better, who was below its peers, and what was only an outage."""

from collections.abc import Iterator, Sequence

from fairmark.audit import words
from fairmark.audit.episodes import Episode
from fairmark.audit.replay import Outage, Replay, Signal
from fairmark.audit.results import AgentRow, Finding, Place, Rate
from fairmark.audit.series import Point
from fairmark.core.detection.measures import MEASURES
from fairmark.core.detection.sentences import of_finding
from fairmark.core.routing.levels import REDUCED
from fairmark.model.spelling import counted
from fairmark.model.terms import Trigger

_LATELY = 100


def of_agent(replay: Replay, row: AgentRow, episodes: Sequence[Episode], *, timed: bool) -> Iterator[Finding]:
    for episode in episodes:
        yield _change(replay, row, episode, timed)
    # An agent that has got worse soon falls behind its peers as well, and that is the same trouble.
    troubles = [range(episode.signal.onset.tasks, episode.end.tasks + 1) for episode in episodes if episode.worse]
    for signal in replay.tracks[row.agent].signals:
        if signal.finding.basis == "peers" and not any(signal.noticed.tasks in trouble for trouble in troubles):
            yield _below_peers(replay, row, signal, timed)
            return


def of_outage(outage: Outage) -> Finding:
    incident = outage.incident
    agents = tuple(sorted(incident.agents))
    whose = f"{incident.provider} had an outage" if incident.provider else "The fleet had an outage"
    lasted = f"for {words.duration(incident.end - incident.start)}" if incident.end else "until the history ends"
    said = [
        f"From {words.moment(incident.start)}, {lasted}, {counted(len(agents), 'agent')} failed together: "
        f"{words.listed(agents, 4)}.",
        f"Fairmark would have excused {counted(incident.excused, 'failure')}.",
    ]
    if outage.withdrawn:
        penalties = "1 penalty" if outage.withdrawn == 1 else f"{outage.withdrawn:,} penalties"
        said.append(f"It would have withdrawn {penalties} given before the outage was plain.")
    if outage.new_normal:
        said.append("The failures went on so long that it would then have taken them as the new normal.")
    return Finding(
        kind="outage",
        agent=None,
        headline=whose,
        text=" ".join(said),
        start=incident.start,
        end=incident.end,
        provider=incident.provider,
        agents=agents,
        excused=incident.excused,
    )


def _change(replay: Replay, row: AgentRow, episode: Episode, timed: bool) -> Finding:
    signal, measure, after = episode.signal, episode.measure, episode.after
    began, noticed = _following(signal.onset, timed), _place(signal.noticed, timed)
    ended = _following(episode.turn, timed) if episode.turn else None
    moved = "fell" if episode.worse != MEASURES[measure].figure_is_bad else "rose"
    said = [
        f"From about {_said(began)}, its {MEASURES[measure].figure} {moved} from {_figure(episode.before, measure)} "
        f"over {counted(episode.before.tasks, 'task')} to {_figure(episode.during, measure)} "
        f"over {episode.during.tasks:,}."
    ]
    peak = _peak(replay, row.agent, signal.noticed.tasks, episode.end.tasks) if episode.worse else None
    said.append(_response(signal, peak) if peak else f"Fairmark would have been sure at task {noticed.task:,}.")
    if ended and after:
        back = "recovered" if episode.worse else "fell back"
        said.append(f"It {back} at about {_said(ended)}: {_figure(after, measure)} over the next {after.tasks:,}.")
    elif episode.until.tasks == row.tasks:
        said.append(("It did not recover" if episode.worse else "The gain lasted") + _lately(replay, row, episode))
    return Finding(
        kind="worse" if episode.worse else "better",
        agent=row.agent,
        headline=f"{row.agent} got {'worse' if episode.worse else 'better'}"
        + ((", then recovered" if episode.worse else " for a while") if ended else ""),
        text=" ".join(said),
        measure=measure,
        began=began,
        noticed=noticed,
        ended=ended,
        before=episode.before,
        during=episode.during,
        after=after,
        level=peak,
    )


def _lately(replay: Replay, row: AgentRow, episode: Episode) -> str:
    """A long episode's rate can hide a further fall, or a recovery in part."""
    earlier = [point for point in replay.tracks[row.agent].series.points if point.tasks <= row.tasks - _LATELY]
    rate = episode.until.since(earlier[-1], episode.measure) if earlier else episode.during
    return (
        f": {_figure(rate, episode.measure)} over its last {rate.tasks:,}."
        if 0 < 2 * rate.tasks <= episode.during.tasks
        else "."
    )


def _below_peers(replay: Replay, row: AgentRow, signal: Signal, timed: bool) -> Finding:
    peak = _peak(replay, row.agent, signal.noticed.tasks, row.tasks)
    measure, said, headline = signal.finding.trigger, [], f"{row.agent} was below its peers"
    headline += MEASURES[measure].topic
    if MEASURES[measure].is_success and row.peers_rate is not None and row.success_rate is not None:
        said.append(
            f"In all it succeeded at {words.percent(row.success_rate)}, "
            f"and the others at {words.percent(row.peers_rate)} on the same kinds of work."
        )
        if row.changed_at_task and row.changed_at_task > signal.onset.tasks and row.present.share > row.high:
            headline += " until it got better"
        elif row.high >= row.peers_rate:
            headline += " for a stretch only"
    return Finding(
        kind="below_peers",
        agent=row.agent,
        headline=headline,
        text=" ".join([*said, _response(signal, peak)]),
        measure=measure,
        began=_following(signal.onset, timed),
        noticed=_place(signal.noticed, timed),
        level=peak,
    )


def _response(signal: Signal, peak: int) -> str:
    deed = "restricted" if signal.level >= REDUCED else "warned"
    finding = signal.finding
    said = [f"Fairmark would have {deed} it at task {signal.noticed.tasks:,}, {of_finding('when it had', finding)}"]
    if finding.basis == "own_past" and finding.peers and not finding.peers_failing:
        said.append("No other agent was in trouble.")
    rising = f", rising to {words.level(peak)}" if peak > signal.level else ""
    return " ".join([*said, f"The penalty: {words.level(signal.level)}{rising}."])


def _peak(replay: Replay, agent: str, first: int, last: int) -> int:
    return int(max((s.value for s in replay.levels(agent) if s.end >= first and s.start <= last), default=0))


def _figure(rate: Rate, measure: Trigger) -> str:
    if MEASURES[measure].is_score:
        return f"{rate.share:.2f}"
    return words.percent(1 - rate.share if MEASURES[measure].figure_is_bad else rate.share)


def _place(point: Point, timed: bool) -> Place:
    return Place(point.tasks, point.at if timed else None)


def _following(point: Point, timed: bool) -> Place:
    return Place(point.tasks + 1, point.at if timed else None)


def _said(place: Place) -> str:
    return f"task {place.task:,}" + (f" ({words.moment(place.at)})" if place.at else "")
