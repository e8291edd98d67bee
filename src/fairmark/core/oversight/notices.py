"""What an agent is told. Notices are read off the log, so there is no second record to fall out of step."""

from fairmark.core.detection import sentences
from fairmark.core.detection.measures import MEASURES
from fairmark.core.discipline import lifecycles
from fairmark.core.rollouts import views as rollouts
from fairmark.core.routing.levels import RUNGS, caveats
from fairmark.model import events
from fairmark.model.discipline_views import Notice
from fairmark.model.events import Entry, Event, kind_of
from fairmark.model.spelling import counted, moment, spoken

_UNTOLD = (
    events.Registered,
    events.Seeded,
    events.PenaltyChecked,
    events.FavourEnded,
    events.AccountGiven,
    events.VoteCast,
    events.Doubted,
    events.WaitEnded,
)
KINDS = tuple(
    kind
    for kind, event in events.KINDS.items()
    if issubclass(event, events.AgentFact) and not event.routine and event not in _UNTOLD
)

_ENDINGS = {
    "recovered": "lifted: your new work is back at its target",
    "expired": "served",
    "graduated": "lifted: you graduated",
    "lifted": "lifted by a reviewer",
    "overturned": "overturned. It is out of your record, and your rights and points are restored",
    "withdrawn": "withdrawn, because the outcomes behind it no longer count against you. It is out of your record",
}
_VERDICTS = {"uphold": "upheld it", "reduce": "reduced it", "overturn": "overturned it", None: "was no longer needed"}


def notice(entry: Entry) -> Notice:
    event = entry.event
    reason = getattr(event, "reason", None)
    text = describe(event) + (f" Reason given: {reason}" if reason else "")
    return Notice(entry.seq, entry.at, event.agent or "", kind_of(event), text, getattr(event, "penalty_id", None))


def describe(event: Event) -> str:
    return _of_penalty(event) or _of_course(event) or _of_record(event)


def _of_penalty(event: Event) -> str | None:
    match event:
        case events.PenaltyApplied():
            why = (
                sentences.of_case(event.agent, event.case)
                if event.case
                else f"Cause: {lifecycles.MOVES[event.cause].when}."
            )
            level = _level(event.level, event.enforced_level, event.scope)
            return f"You are at {level}. {why} You may appeal {event.penalty_id}."
        case events.PenaltyLowered():
            level = _level(event.level, event.enforced_level, event.scope)
            return f"You are down to {level}. Cause: {lifecycles.MOVES[event.cause].when}."
        case events.OrderServed():
            return f"The part of your penalty that a person set is down to {_level(event.level)}."
        case events.PenaltyHeld():
            return f"Your level goes no higher, because {event.why}."
        case events.PenaltyEvaluated():
            change = f"{event.improvement:.0%} better" if event.improvement > 0 else "no better"
            return f"Your last {counted(event.tasks, 'task')} were {change} than when you were penalised."
        case events.PenaltyExtended():
            return f"You are still failing, so your term runs on until {moment(event.expires_at)} UTC."
        case events.PenaltyEnded(undoes=True):
            return "Your penalty is back in your record, but not in force."
        case events.PenaltyEnded():
            return f"Your penalty was {_ENDINGS[event.ending]}."
        case events.AppealFiled():
            who = "An appeal was filed for you automatically" if event.automatic else "Your appeal was filed"
            return f"{who}, on grounds of {spoken(event.grounds)}. Its review is due at {moment(event.due_at)} UTC."
        case events.ReviewOpened(undoes=True):
            return "The verdict that overturned your penalty was withdrawn, and its review is open again."
        case events.ReviewOpened():
            return f"A review of your penalty was opened ({spoken(event.cause)})."
        case events.ReviewClosed():
            return f"The review of your penalty {_VERDICTS[event.verdict]}."
    return None


def _of_course(event: Event) -> str | None:
    match event:
        case events.CourseStarted():
            return f"Your {spoken(event.course)} has started ({spoken(event.cause)}). Read your brief."
        case events.StageStarted():
            return f"Your course has reached the {spoken(event.stage)} stage."
        case events.TaskSupervised():
            return f"Your supervisor looked at task {event.task_id}" + (f": {event.text}" if event.text else ".")
        case events.CourseEnded():
            ended = {"graduated": "You graduated", "failed": "You failed the course", "ended": "Your course has ended"}
            return f"{ended[event.result]} ({event.why})."
        case events.TrialStarted() | events.TrialExtended():
            return f"You are on trial until {moment(event.ends_at)} UTC: free to work, but closely watched."
        case events.TrialEnded():
            return f"Your trial is over: {spoken(event.result)}."
    return None


def _of_record(event: Event) -> str:
    match event:
        case events.StatusChanged():
            return f"Your trust has moved from {spoken(event.was)} to {spoken(event.status)}."
        case events.TrustSet():
            return f"Your trust was set to {event.trust:g}."
        case events.BlockIgnored():
            return f"A task stayed blocked too long without an escalation. Your trust is {event.trust:g}."
        case events.Corrected(cause="grade" | "amend"):
            _, scored = event.changes[0]
            task = scored.task_id or f"#{scored.seq}"
            return f"Task {task} now stands as {scored.outcome}. Your trust is {event.trust:g}."
        case events.Corrected(undoes=True):
            failures = counted(sum(before.excused > after.excused for before, after in event.changes), "failure")
            return f"The excuse for {failures} was withdrawn. Your trust is {event.trust:g}."
        case events.Corrected():
            excused = sum(after.excused for _, after in event.changes)
            if not excused:
                tasks = counted(len(event.changes), "task")
                return f"{tasks} taken out of the evidence ({event.cause}). Your trust stays at {event.trust:g}."
            return f"{counted(excused, 'failure')} excused ({event.cause}). Your trust is {event.trust:g}."
        case events.NotesExcused(undoes=True):
            return f"{event.incident_id} was withdrawn, so your collaborations and resource use during it count again."
        case events.NotesExcused():
            return f"Your collaborations and resource use during {event.incident_id} do not count against you."
        case events.Improved():
            return f"You have got better. {sentences.of_finding(event.agent, event.finding)}"
        case events.ConcernRaised():
            return sentences.of_finding(event.agent, event.finding)
        case events.ConcernEnded():
            now = "is taken as your normal from now on" if event.new_normal else "is back to normal"
            return f"Your {MEASURES[event.trigger].title.lower()} {now}."
        case events.Doubted():
            return sentences.of_doubt(event.doubt)
        case events.RolloutStarted():
            return f"Version {event.version} of {event.agent} is being tried on {event.share:.0%} of its low-risk work."
        case events.RolloutMoved():
            return rollouts.summary(event.agent, event, event.evidence)
        case events.Retired():
            return "You were retired."
    return f"{spoken(kind_of(event)).capitalize()}."


def _level(level: int, enforced: int | None = None, scope: tuple[str, ...] = ()) -> str:
    named = ", ".join([f"level {level} ({RUNGS[level].name})", *caveats(level, enforced, scope)])
    return f"{named}: {RUNGS[level].meaning}"
