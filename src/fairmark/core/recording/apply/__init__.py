"""`evolve(state, entry)`: the only code that changes the state. It applies facts and decides nothing."""

from collections.abc import Callable
from typing import Any

from fairmark.core.discipline.penalties.apply import doubts, incidents, penalties
from fairmark.core.discipline.retraining import apply as courses
from fairmark.core.discipline.reviews import apply as reviews
from fairmark.core.oversight import apply as alerts
from fairmark.core.recording.apply import outcomes, tokens, upkeep, verdicts
from fairmark.core.rollouts import apply as rollouts
from fairmark.core.roster import apply as roster
from fairmark.core.routing.apply import allowances
from fairmark.model import events
from fairmark.model.events import Entry
from fairmark.model.state import State

_APPLY: dict[type, Callable[[State, Any, Entry], None]] = {
    events.PolicySet: roster.policy_set,
    events.Registered: roster.registered,
    events.Seeded: roster.seeded,
    events.WorkInherited: roster.work_inherited,
    events.FailureInherited: roster.failure_inherited,
    events.Retired: roster.retired,
    events.Redacted: lambda state, event, entry: None,
    events.Pruned: upkeep.pruned,
    events.Forgotten: lambda state, event, entry: None,
    events.ClockSetBack: upkeep.set_back,
    events.TokenCreated: tokens.created,
    events.TokenRevoked: tokens.revoked,
    events.Assigned: allowances.assigned,
    events.TrustSet: roster.trust_set,
    events.StatusChanged: lambda state, event, entry: None,
    events.Recorded: outcomes.recorded,
    events.Corrected: outcomes.corrected,
    events.Noted: outcomes.noted,
    events.NotesExcused: outcomes.notes_excused,
    events.BlockIgnored: outcomes.block_ignored,
    events.VerdictHeld: verdicts.held,
    events.VerdictsReleased: verdicts.released,
    events.Improved: doubts.improved,
    events.Doubted: doubts.doubted,
    events.WaitEnded: doubts.wait_ended,
    events.ConcernRaised: doubts.concern_raised,
    events.ConcernEnded: doubts.concern_ended,
    events.ConditionsReported: incidents.conditions_reported,
    events.IncidentOpened: incidents.opened,
    events.IncidentEnded: incidents.ended,
    events.IncidentWithdrawn: incidents.withdrawn,
    events.PenaltyApplied: penalties.applied,
    events.PenaltyHeld: penalties.held,
    events.PenaltyEvaluated: penalties.evaluated,
    events.PenaltyChecked: penalties.checked,
    events.PenaltyExtended: penalties.extended,
    events.OrderServed: penalties.order_served,
    events.PenaltyLowered: penalties.lowered,
    events.PenaltyEnded: penalties.ended,
    events.FavourEnded: penalties.favour_ended,
    events.Admitted: allowances.admitted,
    events.AppealFiled: reviews.appeal_filed,
    events.ReviewOpened: reviews.opened,
    events.VoteCast: reviews.vote_cast,
    events.ReviewClosed: reviews.closed,
    events.CourseStarted: courses.started,
    events.StageStarted: courses.stage_started,
    events.AccountGiven: courses.account_given,
    events.TaskSupervised: courses.task_supervised,
    events.CourseEnded: courses.ended,
    events.TrialStarted: courses.trial_started,
    events.TrialExtended: courses.trial_extended,
    events.TrialEnded: courses.trial_ended,
    events.RolloutStarted: rollouts.started,
    events.RolloutMoved: rollouts.moved,
    events.AlertRaised: alerts.raised,
    events.AlertResolved: alerts.resolved,
}


def evolve(state: State, entry: Entry) -> None:
    event = entry.event
    state.seq = entry.seq
    if not event.setup:
        state.clock = entry.at
    if event.stirring:
        state.stir()
    _APPLY[type(event)](state, event, entry)
