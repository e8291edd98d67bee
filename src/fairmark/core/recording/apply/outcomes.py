"""Outcomes, their corrections, and notes."""

from datetime import datetime, timedelta

from fairmark.core.detection import allocation, measures
from fairmark.core.detection.apply import channels, gauges, meters
from fairmark.core.detection.measures import MEASURES
from fairmark.core.discipline.penalties.apply import incidents
from fairmark.core.recording.apply import verdicts
from fairmark.core.rollouts import apply as rollouts
from fairmark.core.routing import gates, probes
from fairmark.core.routing.apply import allowances, circuits
from fairmark.core.scoring import apply as figures
from fairmark.core.scoring import reputation
from fairmark.core.scoring.scored_outcomes import scored_outcome
from fairmark.model.events import BlockIgnored, Corrected, Entry, Noted, NotesExcused, Recorded
from fairmark.model.evidence import Reading
from fairmark.model.inputs import Note, Report
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST, COUNTED, RUN
from fairmark.model.work import Pace, ScoredOutcome, Totals

_MOST_OUTSIDE_FAULTS = 50
_MOST_BLOCKED = 1000
_HOUR = timedelta(hours=1)


def recorded(state: State, event: Recorded, entry: Entry) -> None:
    agent, report = state.agents[event.agent], event.report
    scored = scored_outcome(entry.seq, entry.at, event, agent.profile.provider)
    if state.work.overall.tasks >= state.priors.next_at_tasks or entry.at >= state.priors.next_fade_at:
        figures.step_priors(state, entry.at)
    verdicts.count_sources(state, scored, 1)
    figures.count(state, agent, scored, 1)
    _keep_account(state, agent, report, scored)
    if entry.at >= agent.pace.until:
        _turn_the_hour(agent.pace, entry.at)
    agent.pace.this_hour += 1
    if agent.rollouts:
        rollouts.count(state, agent, scored, 1, entry)
    if not scored.rollout_id:
        _judge_by(state, agent, event, scored, entry)
    if report.task_id:
        _release(state, agent, report.task_id)
        if report.task_id in state.tasks and scored.outcome in COUNTED:
            verdicts.follow(state, agent, scored)
        verdicts.count_attempt(state, agent, scored, 1)
    if (scored.duration_s or scored.cost_usd) and scored.evidence and scored.counts and report.timing != "unordered":
        meters.observe(state, agent, scored)


def _judge_by(state: State, agent: Agent, event: Recorded, scored: ScoredOutcome, entry: Entry) -> None:
    report = event.report
    if scored.counts:
        _keep_outcome(state, agent, scored)
    elif scored.outcome != "cancelled":
        agent.outside_faults = [*agent.outside_faults, scored.at][-_MOST_OUTSIDE_FAULTS:]

    if scored.outcome == "system_error":
        circuits.erred(state, agent, scored, report.retry_after_s, entry.at)
    elif scored.outcome != "cancelled":
        if (state.troubled or state.circuits) and scored.outcome != "timeout":
            circuits.got_through(state, agent, scored, entry.at)
        if scored.cost_usd is not None:
            figures.spend(state, agent, "cost_usd", scored.task_type, scored.cost_usd)
        if scored.duration_s is not None:
            figures.spend(state, agent, "duration_s", scored.task_type, scored.duration_s)

    agent.is_timed = report.timing == "clock"
    if scored.outcome not in COUNTED:
        figures.skill_at(state.work, scored.task_type)
    elif scored.evidence:
        _swell(state, agent, channels.observe(state, agent, scored, entry.at, in_order=report.timing != "unordered"))
    else:
        incidents.shelter(state, agent, scored, entry.at)
    if event.would_refuse:
        agent.would_refuse[event.would_refuse] = agent.would_refuse.get(event.would_refuse, 0) + 1
    if event.balance:
        agent.balance += event.balance
    if event.trust != agent.trust or agent.ordered_trust is not None:
        allowances.give_trust(state, agent, event.trust)


def corrected(state: State, event: Corrected, entry: Entry) -> None:
    agent = state.agents[event.agent]
    if not event.indexed:
        state.unindexed_seq = entry.seq
    for before, after in event.changes:
        for scored, sign in ((after, 1), (before, -1)):
            verdicts.count_sources(state, scored, sign)
            figures.count(state, agent, scored, sign)
            _count_deadline(agent.totals, scored, sign)
        for scored, sign in ((before, -1), (after, 1)) if agent.rollouts else ():
            rollouts.count(state, agent, scored, sign, entry)
        verdicts.count_attempt(state, agent, before, -1)
        figures.substitute(agent, after)
        agent.balance = reputation.balance_moved(agent.balance, after.balance - before.balance, state.policy.reputation)
        if event.lesson:
            figures.keep_lesson(agent, after, event.lesson)
        if event.incident_id and after.excused:
            incidents.count_excused(state.incidents[event.incident_id], agent, after.at, entry.at)
        elif event.cause == "grade" and not (before.grades or after.evidence or after.rollout_id):
            incidents.shelter(state, agent, after, entry.at)
    figures.add_up_form(state, agent)
    for gauge in agent.gauges.values() if event.reopens_seq else ():
        gauge.since_seq = min(gauge.since_seq, event.reopens_seq - 1)
    _swell(state, agent, channels.correct(state, agent, event.changes, entry.at))
    for _, after in event.changes:
        verdicts.count_attempt(state, agent, after, 1)
    allowances.give_trust(state, agent, event.trust)


def noted(state: State, event: Noted, entry: Entry) -> None:
    agent, note, totals = state.agents[event.agent], event.note, state.agents[event.agent].totals
    totals.notes[note.kind] = totals.notes.get(note.kind, 0) + 1
    if note.rating is not None:
        totals.ratings += 1
        totals.rating_sum += note.rating
    _follow_conversation(agent, note, entry.at)
    if note.kind == "restart":
        agent.restarted_at = entry.at
    elif note.kind == "check_in":
        agent.checked_in_at = entry.at
    elif note.kind == "resources" and event.evidence:
        sample = allocation.sample_of(entry.seq, entry.at, note)
        agent.resources = [*agent.resources, sample][-state.policy.detection.resource_samples :]
    for measure, read in measures.OF_NOTES:
        if event.evidence and (bad := read(note)) is not None:
            reading = Reading(entry.seq, entry.at, "", bad, provider=agent.profile.provider)
            gauges.observe(state, agent, (measure.trigger, RUN), reading)
    allowances.give_trust(state, agent, event.trust)


def notes_excused(state: State, event: NotesExcused, entry: Entry) -> None:
    agent, seqs = state.agents[event.agent], set(event.seqs)
    if event.undoes:
        _restore_notes(state, agent, event)
        return
    agent.resources = [sample for sample in agent.resources if sample.seq not in seqs]
    for channel in agent.gauges:
        if MEASURES[channel[0]].of_note:
            gauges.forget(state, agent, channel, seqs)


def block_ignored(state: State, event: BlockIgnored, entry: Entry) -> None:
    agent = state.agents[event.agent]
    del agent.blocked[event.task_id]
    allowances.give_trust(state, agent, event.trust)


def _restore_notes(state: State, agent: Agent, event: NotesExcused) -> None:
    samples = sorted((*agent.resources, *event.samples), key=lambda sample: sample.seq)
    agent.resources = samples[-state.policy.detection.resource_samples :]
    for trigger, seq, at, bad in event.readings:
        reading = Reading(seq, at, "", bad, provider=agent.profile.provider)
        gauges.revise(state, agent, (trigger, RUN), None, reading, None)
    for channel in dict.fromkeys((trigger, RUN) for trigger, *_ in event.readings):
        if event.reopens_seq:
            agent.gauges[channel].since_seq = min(agent.gauges[channel].since_seq, event.reopens_seq - 1)
        gauges.add_up(state, agent, channel)


def _swell(state: State, agent: Agent, readings: list[Reading]) -> None:
    for reading in readings:
        if (reading.bad or state.waves) and reading.learned and agent.is_timed:
            incidents.swell(state, agent, reading)


def _keep_account(state: State, agent: Agent, report: Report, scored: ScoredOutcome) -> None:
    totals = agent.totals
    totals.tasks += 1
    state.recorded_seq = scored.seq
    if scored.at > state.latest_outcome_at:
        state.latest_outcome_at = scored.at
    if report.cost_usd is not None:
        totals.cost_usd = (totals.cost_usd or 0) + report.cost_usd
        totals.costed += 1
    if (report.id and report.id[0] == "#") or (report.task_id and report.task_id[0] == "#"):
        state.hash_names_seq = state.hash_names_seq or scored.seq
    if report.deadline:
        _count_deadline(totals, scored, 1)
    if report.lesson:
        figures.keep_lesson(agent, scored, report.lesson)


def _count_deadline(totals: Totals, scored: ScoredOutcome, sign: int) -> None:
    if scored.counts and scored.missed_deadline is not None:
        totals.deadlines += sign
        totals.on_time += sign * (not scored.missed_deadline)


def _keep_outcome(state: State, agent: Agent, scored: ScoredOutcome) -> None:
    figures.append(state, agent, scored)
    if agent.graded_at is None or scored.at > agent.graded_at:
        agent.graded_at = scored.at
    if scored.task_id or agent.recent_task_ids:
        agent.recent_task_ids.append(scored.task_id)
        del agent.recent_task_ids[: -max(1, state.policy.detection.repeats_within_tasks)]
    if agent.name in state.restricted and gates.for_task(state, agent, scored.task_type) is agent:
        step = 1 if scored.outcome in AGAINST else -1
        agent.probe_backoff = max(0, min(probes.MOST_BACKOFF, agent.probe_backoff + step))


def _turn_the_hour(pace: Pace, now: datetime) -> None:
    pace.last_hour = pace.this_hour if now < pace.until + _HOUR else 0
    pace.until, pace.this_hour = now.replace(minute=0, second=0, microsecond=0) + _HOUR, 0


def _release(state: State, agent: Agent, task_id: str) -> None:
    lease = state.leases.get(task_id)
    if lease and lease.agent == agent.name:
        allowances.drop_lease(state, task_id)
    if agent.blocked:
        agent.blocked.pop(task_id, None)


def _follow_conversation(agent: Agent, note: Note, now: datetime) -> None:
    """Blockers, and how soon the supervisor answers."""
    if note.kind == "blocked" and len(agent.blocked) < _MOST_BLOCKED:
        agent.blocked.setdefault(note.task_id or "", now)
    elif note.kind in ("escalated", "unblocked"):
        agent.blocked = {task: since for task, since in agent.blocked.items() if note.task_id not in (None, task)}
    if note.kind in ("message_to_supervisor", "escalated"):
        agent.asked_at = agent.asked_at or now
    elif note.kind == "message_from_supervisor" and agent.asked_at:
        agent.totals.answers += 1
        agent.totals.answer_seconds += (now - agent.asked_at).total_seconds()
        agent.asked_at = None
