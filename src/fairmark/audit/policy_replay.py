"""Replay what a store was told, leaving out what it decided, so that another policy can decide afresh.

Replayed are registrations, retirements, seeds, outcomes, grades, amendments, notes, conditions, declared incidents and
what a person ordered. Assignments are not, since the work went where it went. Nor are the QA points of a later grade: a
pass earns none, and a fail counts as major.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from fairmark.audit.comparison import NamedPolicy, compare, treatments
from fairmark.audit.replay import Replay
from fairmark.audit.results import PolicyComparison
from fairmark.core.discipline.penalties import ladder, outages, withdrawal
from fairmark.core.discipline.retraining import enrolment
from fairmark.core.oversight.log import stored_entry
from fairmark.core.recording import conduct, grading, outcomes
from fairmark.core.rollouts import steps
from fairmark.core.roster import membership
from fairmark.core.scoring.scored_outcomes import scored_outcome
from fairmark.errors import ConflictError, NotFoundError
from fairmark.fleet import Fleet
from fairmark.fleet.plumbing import whole_log
from fairmark.model import events
from fairmark.model.events import Entry, Event
from fairmark.model.inputs import ManualAction, Outage, Revision
from fairmark.model.policy import Policy
from fairmark.model.state import Agent
from fairmark.model.work import ScoredOutcome


def compare_on_log(fleet: Fleet, policy: NamedPolicy, against: NamedPolicy) -> PolicyComparison:
    """Both sides are judged afresh, as if enforced from the first entry, whatever the store's mode was."""
    log = Log(fleet)
    one, other = (treatments(PolicyReplay(side.policy, log)) for side in (policy, against))
    return compare(policy.name, one, against.name, other)


class Log:
    """A fleet's log as it stood at one moment, so that every pass sees the same entries while others write."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._end = max((entry.seq for entry in fleet.log(newest_first=True, limit=1)), default=0) + 1

    def entries(self, kinds: Sequence[str] = ()) -> Iterator[Entry]:
        return map(stored_entry, whole_log(self._fleet, before=self._end, kinds=kinds))


class PolicyReplay(Replay):
    """Appeals, reviews and supervision are left out: they answer penalties that this policy may never give."""

    def __init__(self, policy: Policy, log: Log) -> None:
        # The outcomes that the log goes on to correct, which may by then be too old for the state to hold.
        self._corrected = {
            was.seq
            for entry in log.entries(["corrected"])
            if isinstance(entry.event, events.Corrected)
            for was, _ in entry.event.changes
        }
        self._renumbered: dict[int, int] = {}
        self._kept: dict[str, dict[int, ScoredOutcome]] = {}
        self._excuses: defaultdict[str, list[events.Corrected]] = defaultdict(list)
        self._source_seq = 0
        super().__init__(policy)
        for entry in log.entries():
            self._source_seq, now = entry.seq, self.state.clock
            if isinstance(entry.event, events.ClockSetBack):
                self.machine.run([entry.event], now := entry.at)
            elif not entry.event.setup:
                now = max(now, entry.at)
                self.machine.advance(now)
            # An order can be void here: it lifts a penalty never given, or ends an outage that nobody declared.
            with suppress(ConflictError, NotFoundError):
                self.machine.run(self._decide(entry.event, now), now)
        self.finish()

    def hear(self, entry: Entry) -> None:
        super().hear(entry)
        event = entry.event
        if isinstance(event, events.Recorded) and self._source_seq in self._corrected:
            self._renumbered[self._source_seq] = entry.seq
            self._kept.setdefault(event.agent, {})[entry.seq] = scored_outcome(entry.seq, entry.at, event)
        elif isinstance(event, events.Corrected):
            kept = self._kept.get(event.agent, {})
            kept.update((scored.seq, scored) for _, scored in event.changes if scored.seq in kept)
            if event.incident_id:
                self._excuses[event.agent].append(event)

    def _decide(self, event: Event, now: datetime) -> Iterable[Event]:
        state = self.state
        match event:
            case events.Recorded():
                return outcomes.record(state, event.report, now, None, event.actor)
            case events.Registered():
                return membership.register(state, event.profile)
            case events.Seeded():
                return membership.seed_affinity(state, event.seed, None)
            case events.Retired():
                return membership.retire(state, ManualAction(agent=event.agent))
            case events.Noted():
                return conduct.note(state, event.note, now, None)
            case events.ConditionsReported():
                return (event,)
            case events.Corrected(cause="grade" | "amend"):
                return self._revise(event, now)
            case events.IncidentOpened(detected=False):
                scope = Outage(
                    id=event.incident_id,
                    provider=event.provider,
                    task_type=event.task_type,
                    start=event.start,
                    end=event.end,
                )
                return outages.declare(state, scope, now, self._outcomes_since)
            case events.IncidentEnded() if (known := state.incidents.get(event.incident_id)) and not known.detected:
                return outages.end(state, event.incident_id, now, None)
            case events.IncidentWithdrawn():
                return withdrawal.withdraw(
                    state, event, now, self._outcomes_since, {}, lambda name, _: self._excuses[name]
                )
            case events.RolloutStarted() | events.RolloutMoved(by_hand=True, state="running"):
                return steps.start(state, ManualAction(agent=event.agent), event.version, now)
            case events.RolloutMoved(by_hand=True, state="paused"):
                return steps.pause(state, ManualAction(agent=event.agent), now)
            case events.RolloutMoved(state="promoted"):
                return steps.promote(state, ManualAction(agent=event.agent), now)
            case events.RolloutMoved(state="rolled_back"):
                return steps.roll_back(state, ManualAction(agent=event.agent), now, self._outcomes_since)
            case events.TrustSet():
                return membership.set_trust(state, ManualAction(agent=event.agent), event.trust)
            case events.PenaltyApplied(cause="ordered") | events.PenaltyLowered(cause="ordered"):
                return ladder.order(state, ManualAction(agent=event.agent), event.level, now)
            case events.CourseStarted(cause="requested"):
                return enrolment.request(state, ManualAction(agent=event.agent), event.course)
            case events.PenaltyEnded(ending="lifted", undoes=False) if penalty := state.penalty_of(
                state.agents[event.agent]
            ):
                return ladder.end(state, penalty, "lifted", now)
        return ()

    def _revise(self, event: events.Corrected, now: datetime) -> Iterator[Event]:
        for was, scored in event.changes:
            agent, here = self.state.agents[event.agent], self._kept[event.agent][self._renumbered[was.seq]]
            new = next((grade for grade in scored.grades if grade not in was.grades), scored)
            revision = Revision(
                id=str(was.seq),
                outcome=new.outcome,
                quality=new.quality,
                source=new.source,
                error_class=scored.error_class,
                qa=None if scored.qa == was.qa else scored.qa,
                severity=scored.severity,
            )
            revise = grading.grade if event.cause == "grade" else grading.amend
            yield from revise(self.state, agent, here, revision, now)

    def _outcomes_since(self, agent: Agent, since: datetime) -> list[ScoredOutcome]:
        work = self._kept.get(agent.name, {}) | {scored.seq: scored for scored in agent.recent}
        return [work[seq] for seq in sorted(work)]
