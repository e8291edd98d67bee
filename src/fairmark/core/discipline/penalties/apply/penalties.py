"""A penalty's life, from the first level applied to its end."""

from datetime import datetime
from itertools import islice

from fairmark.core.detection import measures, parts
from fairmark.core.detection.apply import gauges
from fairmark.core.routing.apply import allowances
from fairmark.model import events
from fairmark.model.discipline import Checkpoint, Penalty, Step
from fairmark.model.events import Entry
from fairmark.model.evidence import Case
from fairmark.model.state import Agent, State

# Statistics cover this many past penalties. The log holds them all.
_MOST_PAST = 2000
_MOST_PAST_EACH = 50
_MOST_CHECKPOINTS = 20
_MOST_STEPS = 100


def applied(state: State, event: events.PenaltyApplied, entry: Entry) -> None:
    agent = state.agents[event.agent]
    if event.cause == "restored":
        _reopen(state, agent, state.penalties[event.penalty_id])
    elif agent.penalty_id is None:
        agent.penalty_id = event.penalty_id
        state.unsettled[event.penalty_id] = None
        state.penalties[event.penalty_id] = Penalty(
            id=event.penalty_id,
            agent=agent.name,
            level=event.level,
            policy_version=event.policy_version,
            opened_at=entry.at,
            opened_seq=entry.seq,
            raised_at=entry.at,
            raised_seq=entry.seq,
            expires_at=event.expires_at,
            term_seq=entry.seq,
            evaluated_at=entry.at,
            evaluated_seq=entry.seq,
            checked_at=entry.at,
        )
    penalty = state.penalties[event.penalty_id]
    if event.cause == "ordered":
        _take_order(penalty, event)
    if event.case:
        _take_case(state, agent, penalty, event.case)
        penalty.anomaly = event.anomaly
    penalty.raised_at, penalty.raised_seq = entry.at, entry.seq
    penalty.evaluated_at, penalty.evaluated_seq, penalty.good_checks = entry.at, entry.seq, 0
    _move(state, penalty, event.level, event.cause, event.expires_at, entry)


def held(state: State, event: events.PenaltyHeld, entry: Entry) -> None:
    state.penalties[event.penalty_id].held = event.why


def evaluated(state: State, event: events.PenaltyEvaluated, entry: Entry) -> None:
    penalty = state.penalties[event.penalty_id]
    penalty.evaluated_at, penalty.evaluated_seq = entry.at, entry.seq
    penalty.checkpoints = [*penalty.checkpoints, Checkpoint(entry.at, event.tasks, event.improvement)][
        -_MOST_CHECKPOINTS:
    ]
    penalty.good_evaluations = penalty.good_evaluations + 1 if event.good else 0
    if event.good:
        penalty.held = None


def checked(state: State, event: events.PenaltyChecked, entry: Entry) -> None:
    penalty = state.penalties[event.penalty_id]
    penalty.checked_at = entry.at
    penalty.good_checks = penalty.good_checks + 1 if event.good else 0


def extended(state: State, event: events.PenaltyExtended, entry: Entry) -> None:
    penalty = state.penalties[event.penalty_id]
    penalty.expires_at, penalty.term_seq = event.expires_at, entry.seq


def order_served(state: State, event: events.OrderServed, entry: Entry) -> None:
    penalty = state.penalties[event.penalty_id]
    penalty.ordered_level, penalty.ordered_until = event.level, event.expires_at
    allowances.follow_level(state, state.agents[event.agent], entry.at)


def lowered(state: State, event: events.PenaltyLowered, entry: Entry) -> None:
    penalty = state.penalties[event.penalty_id]
    if event.cause == "ordered":
        _take_order(penalty, event)
    elif event.level < penalty.ordered_level:
        penalty.ordered_level, penalty.ordered_until = event.level, event.expires_at
    if event.cause in ("ordered", "reduced"):
        # The reviewer had all work so far in view, so only later work may raise the level again.
        penalty.evaluated_at, penalty.evaluated_seq = entry.at, entry.seq
        for gauge in state.agents[event.agent].gauges.values():
            gauges.start_afresh(gauge, entry.seq)
    _move(state, penalty, event.level, event.cause, event.expires_at, entry)


def ended(state: State, event: events.PenaltyEnded, entry: Entry) -> None:
    agent, penalty = state.agents[event.agent], state.penalties[event.penalty_id]
    penalty.ending = event.ending
    agent.favoured_until = event.favoured_until or agent.favoured_until
    if penalty.closed_at:  # a past penalty that has since been found unfair
        if agent.penalty_id is None and agent.past_penalties[-1] == penalty.id:
            allowances.follow_level(state, agent, entry.at, at_once=True)
        return
    penalty.closed_at, penalty.closed_seq, penalty.expires_at, penalty.held = entry.at, entry.seq, None, None
    agent.penalty_id = None
    agent.past_penalties = [*agent.past_penalties, penalty.id][-_MOST_PAST_EACH:]
    agent.resources = []
    for channel, gauge in agent.gauges.items():
        finding, gauge.accused = gauge.accused, None
        if finding and event.ending == "lifted":
            gauges.take_as_normal(state, agent, channel, finding.first_seq)
            gauge.accepted = True
        elif finding and (event.ending != "expired" or finding.basis == "threshold"):
            # After mere expiry the evidence stands, so that an agent which is still failing is soon caught again.
            gauges.start_afresh(gauge, entry.seq)
    allowances.follow_level(state, agent, entry.at, at_once=penalty.unfair)
    allowances.track_restriction(state, agent)

    state.unsettled = {
        key: None for key in state.unsettled if not (p := state.penalties[key]).closed_at or p.open_review
    }
    past = (key for key in state.penalties if key not in state.unsettled and key != penalty.id)
    for key in [*islice(past, max(0, len(state.penalties) - len(state.unsettled) - _MOST_PAST))]:
        del state.penalties[key]


def favour_ended(state: State, event: events.FavourEnded, entry: Entry) -> None:
    state.agents[event.agent].favoured_until = None


def _reopen(state: State, agent: Agent, penalty: Penalty) -> None:
    agent.penalty_id, agent.past_penalties = penalty.id, agent.past_penalties[:-1]
    penalty.closed_at = penalty.closed_seq = penalty.ending = None
    if penalty.first_case:
        _accuse(state, agent, penalty.first_case)


def _take_order(penalty: Penalty, event: events.PenaltyApplied | events.PenaltyLowered) -> None:
    penalty.ordered_level, penalty.ordered_until = event.level, event.expires_at
    penalty.reason, penalty.actor, penalty.parts = event.reason, event.actor, ()


def _take_case(state: State, agent: Agent, penalty: Penalty, case: Case) -> None:
    if penalty.first_case is None and penalty.case and penalty.case.conclusive and penalty.case != case:
        penalty.first_case = penalty.case
    penalty.parts = parts.restricted(penalty, case)
    penalty.case = case
    _accuse(state, agent, case)


def _accuse(state: State, agent: Agent, case: Case) -> None:
    for finding in case.findings:
        if not measures.of(finding).monitor:
            gauges.accuse(state, agent, finding)


def _move(state: State, penalty: Penalty, level: int, cause: str, expires_at: datetime | None, entry: Entry) -> None:
    penalty.level, penalty.peak = level, max(penalty.peak, level)
    penalty.expires_at, penalty.term_seq = expires_at, entry.seq
    penalty.good_evaluations, penalty.held = 0, None
    penalty.steps = [*penalty.steps, Step(entry.at, level, cause)][-_MOST_STEPS:]
    allowances.follow_level(state, state.agents[penalty.agent], entry.at)
    allowances.track_restriction(state, state.agents[penalty.agent])
