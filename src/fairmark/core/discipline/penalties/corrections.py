"""Later words on recorded outcomes: grades, amendments and excuses. Each puts the points right."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from fairmark.core.detection import incidents, measures
from fairmark.core.detection.measures import MEASURES
from fairmark.core.discipline.penalties import reconsideration
from fairmark.core.scoring import reputation, scored_outcomes, trust
from fairmark.model.events import Corrected, Event, NotesExcused
from fairmark.model.evidence import Incident
from fairmark.model.inputs import Revision
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST, FOR
from fairmark.model.work import ScoredOutcome


def revise(
    state: State,
    agent: Agent,
    was: ScoredOutcome,
    scored: ScoredOutcome,
    revision: Revision,
    now: datetime,
    *,
    cause: Literal["grade", "amend"],
) -> Iterator[Event]:
    """Put `scored` in the place of `was`."""
    covered = not was.rollout_id and bool(incidents.covering(state, was.provider, was.task_type, was.at))
    excused = scored.outcome in AGAINST and (was.excused or covered)
    scored = replace(scored, excused=excused, evidence=was.evidence and not covered)
    trust_before = score = agent.trust
    if state.mode != "manual" and not was.rollout_id and scored.source == revision.source:
        if (scored.outcome, scored.excused) != (was.outcome, was.excused):
            score, points = _trust_put_right(state, agent, was, scored)
            scored = replace(scored, points=points)
        if scored.outcome != was.outcome or revision.qa:
            scored = replace(scored, balance=_balance_put_right(state, agent, was, revision) if scored.counts else 0)

    is_failure_again = cause == "amend" and was.outcome not in AGAINST and scored.outcome in AGAINST and not excused
    yield Corrected(
        agent=agent.name,
        cause=cause,
        changes=((was, scored),),
        trust=score,
        lesson=revision.lesson,
        reason=revision.reason,
        actor=revision.actor,
        indexed=True,
        reopens_seq=reconsideration.acquitted_from(state, agent, was.seq) if is_failure_again else 0,
    )
    yield from trust.announce(state, agent, was=trust_before)
    is_one_more = cause == "grade" and was.outcome not in AGAINST
    if not is_one_more or scored.outcome in FOR:
        yield from reconsideration.reconsider(state, agent, {was.seq}, now, is_one_more=is_one_more)


def as_revised(was: ScoredOutcome, revision: Revision) -> ScoredOutcome:
    """With the revision's verdict settling it. Those of other sources stay on the record."""
    outcome, source = revision.outcome or was.outcome, revision.source or was.source
    quality = scored_outcomes.quality_of(revision.quality)
    stands = _verdict_stands(was, revision)
    return replace(
        was,
        outcome=outcome,
        source=source,
        overruled=tuple(grade for grade in was.grades if grade.source != source),
        crashed=was.crashed and outcome in AGAINST,
        quality=was.quality if quality is None and (source == was.source or not was.grades) else quality,
        qa=revision.qa or (was.qa if stands else None),
        severity=revision.severity or was.severity,
        qa_failed=scored_outcomes.qa_failed(outcome, revision.qa) or (was.qa_failed and stands),
        error_class=revision.error_class or was.error_class,
    )


def excuse(
    state: State, agent: Agent, covered: Sequence[ScoredOutcome], now: datetime, *, incident_id: str | None = None
) -> Iterator[Event]:
    """Take the failures among `covered` off the agent's record, for an incident or else for an overturned penalty.

    The successes keep their points but stop being evidence: with the failures gone they would flatter the baseline.
    """
    changes = tuple(
        (scored, after) for scored in covered if scored.counts and (after := _excused(scored, incident_id)) != scored
    )
    if not changes:
        return
    was = agent.trust
    lost = sum(_points_held(agent, before) for before, after in changes if after.excused)
    returned = 0 if state.mode == "manual" else -lost
    yield Corrected(
        agent=agent.name,
        cause="incident" if incident_id else "overturned",
        changes=changes,
        trust=trust.moved(was, returned),
        incident_id=incident_id,
        indexed=True,
        withheld=round(was + returned - trust.moved(was, returned), 2),
    )
    yield from trust.announce(state, agent, was=was)
    yield from reconsideration.reconsider(state, agent, {before.seq for before, _ in changes}, now)


def count_again(
    state: State, agent: Agent, work: Sequence[ScoredOutcome], excuses: Sequence[Corrected], undoing: Corrected
) -> Iterator[Event]:
    """The reverse of `excuse`. `excuses` are those that were made of `work`, and `undoing` is the event to fill in."""
    first = {before.seq: before for excuse in excuses for before, _ in excuse.changes}
    was, changes = agent.trust, []
    score = was + sum(excuse.withheld for excuse in excuses if excuse.changes[-1][0].seq > agent.trust_set_seq)
    for scored in work:
        before = first.get(scored.seq)
        again = replace(scored, excused=False, evidence=before.evidence if before else True)
        if before and not scored.excused and scored == _excused(before, undoing.incident_id):
            again = before  # with any QA verdict that was struck out
        elif scored.excused and state.mode != "manual":
            if before and before.outcome == scored.outcome:
                again = replace(again, points=before.points, balance=before.balance)
            else:  # it failed under the incident's cover, so it never paid
                again = _charged(state, again, min(was, score))
            score += _points_held(agent, again)
        changes.append((scored, again))
    floor = min(was, state.policy.trust.failure_floor) if all(s.outcome != "rejected" for s in work) else 0
    yield replace(undoing, changes=tuple(changes), trust=trust.moved(0, max(floor, min(was, score))))
    yield from trust.announce(state, agent, was=was)


def excuse_notes(state: State, agent: Agent, incident: Incident, now: datetime) -> Iterator[Event]:
    """Take the collaborations and resource samples that an incident covers out of the evidence."""
    of_notes = (gauge for (trigger, _), gauge in agent.gauges.items() if MEASURES[trigger].of_note)
    noted = [(r.seq, r.at) for gauge in of_notes for r in gauge.readings] + [(s.seq, s.at) for s in agent.resources]
    # Only the latest samples are kept, but a finding remembers the first of its own.
    noted += [
        (finding.first_seq, finding.since)
        for penalty in reconsideration.standing_against(state, agent)
        for finding in penalty.findings
        if measures.of(finding).monitor and not measures.of(finding).is_concern
    ]
    if seqs := {seq for seq, at in noted if incidents.covers(incident, agent.profile.provider, None, at)}:
        yield NotesExcused(agent=agent.name, incident_id=incident.id, seqs=tuple(sorted(seqs)))
        yield from reconsideration.reconsider(state, agent, seqs, now)


def _verdict_stands(was: ScoredOutcome, revision: Revision) -> bool:
    """Whether the QA verdict given earlier still holds: none replaces it, and the new outcome does not belie it."""
    if revision.qa:
        return False
    if revision.outcome in FOR:
        return was.outcome in FOR
    return was.outcome in AGAINST or was.qa_failed


def _trust_put_right(state: State, agent: Agent, was: ScoredOutcome, scored: ScoredOutcome) -> tuple[float, float]:
    """The agent's trust with `scored` in the place of `was`, and the points that `scored` then stands for."""
    score = undone = trust.moved(agent.trust, -_points_held(agent, was))
    if scored.counts:
        like = trust.record_on(state, scored.task_type, escalated=scored.escalated)
        score = trust.after_outcome(
            state, score, scored.outcome, scored.priority, like, late=bool(scored.missed_deadline)
        )
    floor = 0 if scored.outcome == "rejected" else min(agent.trust, state.policy.trust.failure_floor)
    return max(score, floor), round(score - undone, 2)


def _charged(state: State, scored: ScoredOutcome, score: float) -> ScoredOutcome:
    like, late = trust.record_on(state, scored.task_type, escalated=scored.escalated), bool(scored.missed_deadline)
    after = trust.after_outcome(state, trust.moved(0, score), scored.outcome, scored.priority, like, late=late)
    balance = reputation.balance_points(
        scored.outcome, scored.qa, scored.severity, scored.retries, scored.difficulty, state.policy.reputation
    )
    return replace(scored, points=round(after - trust.moved(0, score), 2), balance=balance)


def _points_held(agent: Agent, scored: ScoredOutcome) -> float:
    """A score that a person set holds nothing of the outcomes before it, so they have no points to give back."""
    return scored.points if scored.seq > agent.trust_set_seq else 0


def _balance_put_right(state: State, agent: Agent, was: ScoredOutcome, revision: Revision) -> float:
    policy = state.policy.reputation
    points = reputation.balance_points(
        revision.outcome or was.outcome, revision.qa, revision.severity, was.retries, was.difficulty, policy
    )
    if _verdict_stands(was, revision):
        for_hard_work = reputation.balance_points(was.outcome, None, None, was.retries, was.difficulty, policy)
        # The cap may have withheld part of that gain, and what was never given is not taken back.
        points += was.balance - for_hard_work if was.qa_failed else max(0, was.balance - for_hard_work)
    undone = agent.balance - was.balance
    return reputation.balance_moved(undone, points, policy) - undone


def _excused(scored: ScoredOutcome, incident_id: str | None) -> ScoredOutcome:
    if scored.outcome in AGAINST:
        return replace(scored, excused=True, evidence=False, points=0, balance=0)
    if incident_id is None and scored.qa_failed:
        return replace(scored, evidence=False, qa=None, qa_failed=False, balance=max(0, scored.balance))
    return replace(scored, evidence=False)
