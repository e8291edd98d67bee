"""Views across the fleet. They read only the outcomes that the state keeps, so a long history costs nothing more."""

from datetime import datetime
from heapq import nlargest, nsmallest

from fairmark.core.detection import incidents
from fairmark.core.discipline.penalties import cases
from fairmark.core.discipline.penalties import views as penalties
from fairmark.core.discipline.reviews import review_queue
from fairmark.core.oversight import standings
from fairmark.core.routing import gates
from fairmark.core.scoring import spending
from fairmark.core.scoring.scored_outcomes import decided, given_name
from fairmark.model.overview_views import Agreement, Overview, Peer, Peers, RecentWork, SourceView, TypeRecord, Ungraded
from fairmark.model.state import Agent, State
from fairmark.model.terms import FOR, NEVER
from fairmark.model.work import ScoredOutcome, Skill

_MOST_TASK_TYPES = 100
_MOST_PEERS = 8


def overview(state: State, now: datetime) -> Overview:
    everyone, graded = state.agents.values(), state.work.overall
    working = state.working()
    types = ((name, skill) for name, skill in state.work.by_type.items() if name and skill.tasks)
    return Overview(
        at=now,
        seq=state.seq,
        mode=state.mode,
        agents=len(state.queue),
        tasks=sum(agent.totals.tasks for agent in everyone),
        success_rate=graded.success_rate,
        penalties=sum(agent.penalty_id is not None for agent in working),
        reviews=len(review_queue.queue(state)),
        courses=sum(agent.course is not None for agent in working),
        incidents=sum(incidents.status(incident, now) == "ongoing" for incident in incidents.lasting_until(state, now)),
        ungraded=sum(agent.work.overall.ungraded for agent in working),
        task_types=tuple(
            _type_record(name, skill)
            for name, skill in nlargest(_MOST_TASK_TYPES, types, key=lambda pair: pair[1].tasks)
        ),
        record=standings.record_of(graded),
        sources=tuple(
            SourceView(source=name, passes=source.passes, fails=source.fails, only_complains=name in state.complainers)
            for name, source in state.sources.items()
        ),
        agreement=tuple(
            Agreement(sources=pair, tasks=n, agreed=same) for pair, (n, same) in state.agreement.items() if n
        ),
        early_verdicts=sum(len(early.verdicts) for agent in everyone for early in agent.early.values()),
        expired_verdicts=state.expired_verdicts,
    )


def _type_record(name: str, skill: Skill) -> TypeRecord:
    rate = skill.unfailed / skill.tasks if skill.success_rate is None else skill.success_rate
    return TypeRecord(name, skill.tasks, rate, skill.graded, standings.record_of(skill))


def recent_work(state: State, agent: Agent, limit: int) -> RecentWork:
    return RecentWork(
        agent=agent.name,
        provider=agent.profile.provider,
        tasks=tuple(map(cases.exhibit, decided(agent)[-limit:])),
        skills=standings.affinities(state, agent),
        cost_usd=spending.expected(state, agent, "cost_usd", None),
    )


def peers(state: State, agent: Agent, since: datetime | None) -> Peers:
    def record(of: Agent) -> Peer:
        went_well = [scored.outcome in FOR for scored in decided(of) if scored.at >= (since or NEVER)]
        return Peer(
            agent=of.name,
            provider=of.profile.provider,
            level=state.level_of(of),
            tasks=len(went_well),
            successes=sum(went_well),
            enforced_level=gates.enforced_level(state, of),
            scope=penalties.scope_of(state, of),
            graded=bool(of.work.overall.graded),
        )

    group = (other for other in state.agents.values() if other.profile.group == agent.profile.group)
    rest = [peer for other in group if other is not agent and (peer := record(other)).tasks]
    nearest = nsmallest(_MOST_PEERS, rest, key=lambda peer: (peer.provider != agent.profile.provider, -peer.tasks))
    return Peers(
        since=since,
        own=record(agent),
        nearest=tuple(nearest),
        agents=len(rest),
        tasks=sum(peer.tasks for peer in rest),
        successes=sum(peer.successes for peer in rest),
    )


def ungraded_at_hand(agent: Agent) -> list[ScoredOutcome]:
    return [scored for scored in agent.recent if scored.outcome == "finished"] if agent.work.overall.ungraded else []


def ungraded(state: State, agent: str, scored: ScoredOutcome) -> Ungraded:
    return Ungraded(
        id=given_name(state, scored.seq),
        agent=agent,
        task_id=scored.task_id,
        task_type=scored.task_type,
        at=scored.at,
        duration_s=scored.duration_s,
        trace_id=scored.trace_id,
    )
