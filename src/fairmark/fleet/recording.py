"""Putting parsed outcomes on the record, for one caller or for several at once."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice

from msgspec.structs import replace

from fairmark.core.discipline.penalties import views as penalties
from fairmark.core.oversight.standings import plain
from fairmark.core.recording import outcomes
from fairmark.core.routing import gates
from fairmark.core.scoring.scored_outcomes import given_name
from fairmark.engine import history
from fairmark.engine.engine import Engine
from fairmark.model.inputs import Report
from fairmark.model.state import State
from fairmark.model.views import Receipt

Sent = tuple[Sequence[Report], str | None]  # one caller's reports, and its actor


def take_in(engine: Engine, batches: Sequence[Sent], now: datetime) -> tuple[Receipt, ...]:
    """A command. Every report is checked before the first is recorded, so a refusal changes nothing."""
    machine, receipts = engine.machine, []
    state = machine.state
    reports = [report for batch, _ in batches for report in batch]
    outcomes.check(state, reports, now)
    history.check_not_given(engine.store, reports)
    sorted_out = iter(history.sort_out_repeats(engine.store, state, reports))
    for batch, actor in batches:
        for report, fingerprint, repeat in islice(sorted_out, len(batch)):
            if not repeat:
                if report.timing != "clock":  # that is for histories: here it would let a reporter escape judgement
                    report = replace(report, timing="clock")
                machine.run(outcomes.record(state, report, now, fingerprint, actor), now)
            receipts.append(receipt(state, report.agent, report.id or given_name(state, state.recorded_seq), repeat))
    return tuple(receipts)


def receipt(state: State, agent_name: str, name: str, repeat: bool) -> Receipt:
    if (agent := state.agents.get(agent_name)) is None:  # its only outcomes are dated before a prune
        return Receipt(name, agent_name, repeat, plain(state.policy.trust.start), 0)
    if agent.penalty_id is None:
        return Receipt(name, agent_name, repeat, plain(agent.trust), 0)
    enforced, scope = gates.enforced_level(state, agent), penalties.scope_of(state, agent)
    return Receipt(name, agent_name, repeat, plain(agent.trust), state.level_of(agent), enforced, scope)
