"""The findings: who changed and in what, who was below its peers, what was only an outage, and who was spared."""

from collections.abc import Iterator, Sequence
from typing import cast

from msgspec.structs import replace

from fairmark.audit import words
from fairmark.audit.episodes import Episode
from fairmark.audit.phrases import KINDS
from fairmark.audit.replay import FoundOutage, Replay
from fairmark.audit.results import AgentRow, Finding, Kind, Place, Rate, Spared
from fairmark.audit.series import Point
from fairmark.audit.tracks import Concern, Signal, Subject
from fairmark.core.detection import measures
from fairmark.core.detection.sentences import of_errors, of_finding
from fairmark.core.routing.levels import REDUCED
from fairmark.model import evidence
from fairmark.model.spelling import counted
from fairmark.model.terms import RUN

_LATELY = 100


def of_agent(replay: Replay, row: AgentRow, episodes: Sequence[Episode], *, timed: bool) -> Iterator[Finding]:
    track = replay.tracks[row.agent]
    for episode in episodes:
        yield _resting_on(episode.signal.finding, _change(replay, row, episode, timed))
    # An agent that has got worse soon falls behind its peers and its distant past too. That is the same trouble.
    troubles = [range(episode.signal.onset.tasks, episode.end.tasks + 1) for episode in episodes if episode.worse]
    for concern in track.concerns:
        if not (concern.finding.drifting and any(concern.noticed.task in trouble for trouble in troubles)):
            yield _resting_on(concern.finding, _concern(replay, row, concern, timed))
    apart = [signal for signal in track.signals if not any(signal.noticed.tasks in trouble for trouble in troubles)]
    if behind := [signal for signal in apart if signal.finding.basis == "peers"]:
        yield _resting_on(behind[-1].finding, _below_peers(replay, row, behind, timed))
    if hopeless := [signal for signal in apart if signal.finding.basis == "threshold"]:
        yield _resting_on(hopeless[-1].finding, _shortfall(replay, row, "never_right", hopeless, timed))


def spared(replay: Replay, *, timed: bool) -> Iterator[Spared]:
    for name, track in replay.tracks.items():
        for place, doubt in track.doubts.values():
            yield Spared(
                agent=name,
                why=doubt.why,
                place=_if_timed(place, timed),
                caution=doubt.finding.caution,
                text=of_finding(f"At task {place.task:,}, {name} had", doubt.finding),
            )


def of_outage(outage: FoundOutage) -> Finding:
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


def _resting_on(grounds: evidence.Finding, finding: Finding) -> Finding:
    """With the part of the work, the source, and where to start looking."""
    part = grounds.part or evidence.Part()
    return replace(
        finding,
        text=" ".join(filter(None, [finding.text, of_errors(grounds)])),
        task_types=part.task_types,
        version=part.version,
        source=grounds.source,
        error_class=grounds.error_class,
        trace_ids=grounds.trace_ids,
        observed=grounds.observed,
        expected=grounds.expected,
    )


def _change(replay: Replay, row: AgentRow, episode: Episode, timed: bool) -> Finding:
    signal, subject, after = episode.signal, episode.subject, episode.after
    began, noticed = _following(signal.onset, timed), _if_timed(episode.caught.noticed.place, timed)
    ended = _following(episode.turn, timed) if episode.turn else None
    name, is_bad = _figure_of(subject)
    noun = "graded task" if row.ungraded and subject.source != RUN and not subject.only_complains else "task"
    earlier = f"from {_figure(episode.before, subject)} over {counted(episode.before.tasks, noun)} "
    moved = "fell" if episode.worse != is_bad else "rose"
    said = [
        f"From about {_said(began)}, its {name}{_where(signal.finding)} {moved} "
        f"{earlier * bool(episode.before.tasks)}to {_figure(episode.during, subject)} over {episode.during.tasks:,}."
    ]
    peak = replay.peak_level(row.agent, noticed.task, episode.end.tasks) if episode.worse else None
    said.append(
        _response(replay, episode.caught, peak) if peak else f"Fairmark {replay.was} sure at task {noticed.task:,}."
    )
    if ended and after:
        back = "recovered" if episode.worse else "fell back"
        said.append(f"It {back} at about {_said(ended)}: {_figure(after, subject)} over the next {after.tasks:,}.")
    elif episode.until.tasks == row.tasks:
        there = " on that version" if subject.part and subject.part.version else ""
        said.append(
            (f"It did not recover{there}" if episode.worse else "The gain lasted") + _lately(replay, row, episode)
        )
    kind: Kind = "worse" if episode.worse else "better"
    return Finding(
        kind=kind,
        agent=row.agent,
        headline=_headline(row, kind, signal.finding)
        + ((", then recovered" if episode.worse else " for a while") if ended else ""),
        text=" ".join(said),
        measure=subject.measure.trigger,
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
    points = replay.tracks[row.agent].subjects[episode.subject].points
    rate = next((r for r in map(episode.until.since, reversed(points)) if r.tasks >= _LATELY), episode.during)
    is_apart = 0 < 2 * rate.tasks <= episode.during.tasks
    return f": {_figure(rate, episode.subject)} over its last {rate.tasks:,}." if is_apart else "."


def _concern(replay: Replay, row: AgentRow, concern: Concern, timed: bool) -> Finding:
    grounds, kind = concern.finding, cast(Kind, concern.finding.trigger)
    began, noticed = _if_timed(concern.began, timed), _if_timed(concern.noticed, timed)
    ended = _if_timed(concern.ended, timed) if concern.ended and not concern.new_normal else None
    outcome = f"It was back to normal by {_said(ended)}." if ended else "It was not back to normal by the last row."
    if concern.ended and concern.new_normal:
        outcome = f"By task {concern.ended.task:,} that had lasted long enough to be taken as the new normal."
    said = [
        f"It began at about {_said(began)}, and Fairmark {replay.did}raised an alert at task {noticed.task:,}.",
        of_finding("It", grounds),
        outcome,
        f"That had come and gone {counted(concern.earlier, 'time')} before." * bool(concern.earlier),
        measures.of(grounds).remedy,
    ]
    return Finding(
        kind=kind,
        agent=row.agent,
        headline=_headline(row, kind, grounds) + (" now and then" if concern.earlier else " for a while") * bool(ended),
        text=" ".join(filter(None, said)),
        measure=grounds.drifting or grounds.trigger,
        began=began,
        noticed=noticed,
        ended=ended,
    )


def _below_peers(replay: Replay, row: AgentRow, signals: Sequence[Signal], timed: bool) -> Finding:
    """The last of the signals has the widest part."""
    first, grounds = signals[0], signals[-1].finding
    finding = _shortfall(replay, row, "below_peers", signals, timed)
    text, headline = finding.text, f"{row.agent} was below its peers{measures.of(grounds).topic}{_where(grounds)}"
    if measures.of(grounds).is_success and row.peers_rate is not None and row.success_rate is not None:
        text = (
            f"In all it succeeded at {words.percent(row.success_rate)} of {counted(row.graded, 'graded task')}, "
            f"and the others at {words.percent(row.peers_rate)} on the same kinds of work. {text}"
        )
        if row.changed_at_task and row.changed_at_task > first.onset.tasks and row.present.share > row.high:
            headline += " until it got better"
        elif row.high >= row.peers_rate and not grounds.part:
            headline += " for a stretch only"
    return replace(finding, headline=headline, text=text)


def _shortfall(replay: Replay, row: AgentRow, kind: Kind, signals: Sequence[Signal], timed: bool) -> Finding:
    first, grounds = signals[0], signals[-1].finding
    peak = replay.peak_level(row.agent, first.noticed.tasks)
    return Finding(
        kind=kind,
        agent=row.agent,
        headline=_headline(row, kind, grounds),
        text=_response(replay, first, peak),
        measure=grounds.trigger,
        began=_following(first.onset, timed),
        noticed=_if_timed(first.noticed.place, timed),
        level=peak,
    )


def _headline(row: AgentRow, kind: Kind, grounds: evidence.Finding) -> str:
    return f"{row.agent} {KINDS[kind].deed}{_where(grounds)}"


def _where(grounds: evidence.Finding) -> str:
    part = grounds.part or evidence.Part()
    at = f" at {words.listed(part.task_types, 5)}" if part.task_types else ""
    return f"{at} on version {part.version}" if part.version else at


def _response(replay: Replay, signal: Signal, peak: int) -> str:
    deed = "restricted" if signal.level >= REDUCED else "warned"
    finding = signal.finding
    said = [f"Fairmark {replay.did}{deed} it at task {signal.noticed.tasks:,}, {of_finding('when it had', finding)}"]
    if finding.basis == "own_past" and finding.peers and not finding.peers_failing:
        said.append("No other agent was in trouble.")
    only = " for that work only" if finding.part else ""
    rising = f", rising to {words.level(peak)}" if peak > signal.level else ""
    return " ".join([*said, f"The penalty: {words.level(signal.level)}{only}{rising}."])


def _figure_of(subject: Subject) -> tuple[str, bool]:
    """What its figure is called, and whether that counts the bad readings."""
    if subject.only_complains:
        return "rate of complaints", True
    if subject.measure.of_grade and subject.source == RUN:
        return "rate of crashes and timeouts", True
    return subject.measure.figure, subject.measure.figure_is_bad


def _figure(rate: Rate, subject: Subject) -> str:
    if subject.measure.is_score:
        return f"{rate.share:.2f}"
    return words.percent(1 - rate.share if _figure_of(subject)[1] else rate.share)


def _if_timed(place: Place, timed: bool) -> Place:
    return place if timed else Place(place.task, None)


def _following(point: Point, timed: bool) -> Place:
    return Place(point.tasks + 1, point.at if timed else None)


def _said(place: Place) -> str:
    return f"task {place.task:,}" + (f" ({words.moment(place.at)})" if place.at else "")
