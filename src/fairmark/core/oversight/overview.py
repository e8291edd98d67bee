"""Views across the fleet. They read only the outcomes that the state keeps, so a long history costs nothing more."""

from datetime import datetime
from heapq import nlargest, nsmallest

from fairmark.core.discipline.penalties import cases
from fairmark.core.discipline.reviews import review_queue
from fairmark.core.oversight import standings
from fairmark.model.overview_views import Overview, Peer, Peers, RecentWork, TypeRecord, Ungraded
from fairmark.model.state import Agent, State
from fairmark.model.terms import FOR, NEVER

_MOST_TASK_TYPES = 100
_MOST_PEERS = 8


def overview(state: State, now: datetime) -> Overview:
    everyone, graded = state.agents.values(), state.work.overall
    types = ((name, skill) for name, skill in state.work.by_type.items() if name and skill.tasks)
    return Overview(
        at=now,
        seq=state.seq,
        mode=state.mode,
        agents=len(state.queue),
        tasks=sum(agent.totals.tasks for agent in everyone),
        success_rate=standings.ratio(graded.successes, graded.tasks),
        penalties=sum(agent.penalty_id is not None for agent in everyone),
        reviews=len(review_queue.queue(state)),
        courses=sum(agent.course is not None for agent in everyone),
        incidents=len(state.ongoing),
        ungraded=sum(agent.form.ungraded for agent in everyone),
        task_types=tuple(
            TypeRecord(name, skill.tasks, skill.successes / skill.tasks)
            for name, skill in nlargest(_MOST_TASK_TYPES, types, key=lambda pair: pair[1].tasks)
        ),
    )


def recent_work(state: State, agent: Agent, limit: int) -> RecentWork:
    return RecentWork(
        agent=agent.name,
        provider=agent.profile.provider,
        tasks=tuple(map(cases.exhibit, [scored for scored in agent.recent if scored.counts][-limit:])),
        skills=standings.affinities(state, agent),
    )


def peers(state: State, agent: Agent, since: datetime | None) -> Peers:
    def record(of: Agent) -> Peer:
        went_well = [scored.outcome in FOR for scored in of.recent if scored.at >= (since or NEVER) and scored.counts]
        return Peer(
            agent=of.name,
            provider=of.profile.provider,
            level=state.level_of(of),
            tasks=len(went_well),
            successes=sum(went_well),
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


def ungraded(among: list[Agent], limit: int) -> tuple[Ungraded, ...]:
    waiting = (
        (a.name, scored) for a in among if a.form.ungraded for scored in a.recent if scored.outcome == "finished"
    )
    return tuple(
        Ungraded(
            id=f"#{scored.seq}",
            agent=name,
            task_id=scored.task_id,
            task_type=scored.task_type,
            at=scored.at,
            duration_s=scored.duration_s,
        )
        for name, scored in nsmallest(limit, waiting, key=lambda pair: pair[1].seq)
    )
