"""What each page shows. A view asks the fleet's public calls and gives its template's values; it knows no HTTP."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from fairmark.fleet import Fleet
from fairmark.fleet.plumbing import Plumbing
from fairmark.model.discipline_views import PenaltyView
from fairmark.model.events import KINDS
from fairmark.model.overview_views import Overview
from fairmark.model.rollouts import RolloutView
from fairmark.model.views import Affinity, IncidentView
from fairmark.policy_files import to_toml
from fairmark.reports.charts import Column
from fairmark.roles import Role
from fairmark.server.access import visible_kinds
from fairmark.server.dashboard.board import Query, arranged, page_of, whole_number
from fairmark.server.dashboard.history import history

Values = dict[str, Any]

_ROWS = 25
_MOST_CARDS = 4
_HEAT_COLUMNS = 20
_CHARTED_ENTRIES = 400
_LOG_ROWS = 50
# No index serves a search of every entry, and writers wait while it runs, so one page looks no further back.
_SEARCHED_ENTRIES = 100_000
PERIODS = {"24": "24 hours", "168": "7 days", "720": "30 days"}


def fleet_page(fleet: Fleet, overview: Overview, query: Query, role: Role) -> Values:
    everyone = fleet.leaderboard()
    board = page_of(arranged(fleet.leaderboard(query["type"]) if query.get("type") else everyone, query), query, _ROWS)
    reviews = fleet.reviews()
    waiting = {review.penalty_id for review in reviews}
    others = sorted((p for p in fleet.penalties() if p.id not in waiting), key=lambda penalty: -penalty.level)
    names = [standing.agent for _, standing in board.rows]
    names += [review.agent for review in reviews[:_MOST_CARDS]] + [penalty.agent for penalty in others[:_MOST_CARDS]]
    work, outages = Plumbing(fleet).recent_work(names), _ongoing(fleet, overview.at)
    graded_types = [kind for kind in overview.task_types if kind.graded][:_HEAT_COLUMNS]
    return {
        "board": board,
        "work": {of.agent: of for of in work},
        "heat_rows": [replace(of, skills=tuple(map(_graded_only, of.skills))) for of in work[: len(board.rows)]],
        "heat_columns": sorted(Column(kind.task_type, kind.graded, kind.success_rate) for kind in graded_types),
        "reviews": reviews,
        "penalties": others,
        "incidents": outages,
        # An outage has a card of its own, which says more than its alert.
        "alerts": [alert for alert in fleet.alerts() if not (outages and alert.kind == "systemic_failure")],
        "unavailable": [standing for standing in everyone if not standing.available],
        "rollouts": [rollout for rollout in fleet.rollouts() if not rollout.ended_at],
        "most": _MOST_CARDS,
        "most_penalties": max(0, _MOST_CARDS - len(reviews)),
    }


def _graded_only(skill: Affinity) -> Affinity:
    return replace(skill, tasks=skill.graded, successes=round(skill.graded * (skill.success_rate or 0)))


def agent_page(fleet: Fleet, overview: Overview, query: Query, role: Role) -> Values:
    name = query.get("name", "")
    details, penalties = fleet.details(name), fleet.penalties(name, past=True)
    return {
        "details": details,
        "standing": details.standing,
        "why": fleet.explain(name),
        "history": history(name, fleet.trust_history(name, limit=_CHARTED_ENTRIES), penalties, fleet.incidents()),
        "penalty": next((penalty for penalty in penalties if penalty.closed_at is None), None),
        "past": [penalty for penalty in penalties if penalty.closed_at][:10],
        **_with_undoable(fleet.rollouts(name)[:1]),
        "progress": fleet.progress(name),
        "brief": fleet.brief(name),
        "ledger": fleet.ledger(name)[:8],
        "entries": fleet.log(agent=name, decisions_only=True, newest_first=True, limit=10),
    }


def reviews_page(fleet: Fleet, overview: Overview, query: Query, role: Role) -> Values:
    queue = page_of(fleet.reviews(), query, 10)
    return {
        "queue": queue,
        "work": {work.agent: work for work in Plumbing(fleet).recent_work([review.agent for review in queue.rows])},
        "decided": fleet.log(kinds=["review_closed"], newest_first=True, limit=10),
    }


def penalty_page(fleet: Fleet, overview: Overview, query: Query, role: Role) -> Values:
    penalty = fleet.penalty(query.get("id", ""))
    changes = fleet.trust_history(penalty.agent, limit=_CHARTED_ENTRIES)
    return {
        "penalty": penalty,
        "standing": fleet.standing(penalty.agent),
        "review": next((review for review in penalty.reviews if review.closed_at is None), None),
        "decided": any(r.verdict and r.closed_at and r.closed_at >= penalty.steps[-1].at for r in penalty.reviews),
        "peers": fleet.peers(penalty.agent, since=_since(penalty)),
        "history": history(penalty.agent, changes, [penalty], fleet.incidents()),
        "committee": fleet.settings().policy.appeals.seats,
        "following": next((review for review in fleet.reviews() if review.penalty_id != penalty.id), None),
    }


def rollouts_page(fleet: Fleet, overview: Overview, query: Query, role: Role) -> Values:
    rollouts = fleet.rollouts()
    open_first = sorted(rollouts, key=lambda rollout: rollout.ended_at is not None)
    return _with_undoable(rollouts) | {"rollouts": page_of(open_first, query, 10)}


def _with_undoable(rollouts: Sequence[RolloutView]) -> Values:
    latest = {rollout.agent: rollout for rollout in reversed(rollouts)}.values()
    return {"rollouts": rollouts, "undoable": {one.rollout_id for one in latest if one.state == "promoted"}}


def supervision_page(fleet: Fleet, overview: Overview, query: Query, role: Role) -> Values:
    courses = page_of(fleet.courses(), query, 10)
    return {
        "courses": courses,
        "work": {work.agent: work for work in Plumbing(fleet).recent_work([course.agent for course in courses.rows])},
        "ungraded": fleet.ungraded(limit=_ROWS),
    }


def incidents_page(fleet: Fleet, overview: Overview, query: Query, role: Role) -> Values:
    return {"incidents": page_of(fleet.incidents(), query, _ROWS)}


def fairness_page(fleet: Fleet, overview: Overview, query: Query, role: Role) -> Values:
    hours = query["hours"] if query.get("hours") in PERIODS else "720"
    return {
        "hours": hours,
        "periods": PERIODS,
        "fairness": fleet.fairness(hours=int(hours)),
        "statistics": fleet.statistics(hours=int(hours)),
        "alerts": page_of(fleet.alerts(), query, 10),
    }


def policy_page(fleet: Fleet, overview: Overview, query: Query, role: Role) -> Values:
    settings = fleet.settings()
    return {
        "settings": settings,
        "document": to_toml(settings.policy),
        "changes": fleet.log(kinds=["policy_set"], newest_first=True, limit=10),
    }


def log_page(fleet: Fleet, overview: Overview, query: Query, role: Role) -> Values:
    kind, agent, before = query.get("kind", ""), query.get("agent") or None, whole_number(query, "before")
    routine = kind == "all" or (kind in KINDS and KINDS[kind].routine)
    top = min(before or overview.seq + 1, overview.seq + 1)
    floor = max(0, top - 1 - _SEARCHED_ENTRIES) if routine and not agent else 0
    entries = fleet.log(
        after=floor,
        before=top,
        agent=agent,
        kinds=visible_kinds(role, () if kind in ("", "all") else [kind]),
        text=query.get("q") or None,
        decisions_only=not routine,
        newest_first=True,
        limit=_LOG_ROWS + 1,
    )
    older = entries[_LOG_ROWS - 1].seq if len(entries) > _LOG_ROWS else floor + 1 if floor else None
    return {"entries": entries[:_LOG_ROWS], "older": older, "kinds": sorted(visible_kinds(role) or KINDS)}


def _since(penalty: PenaltyView) -> datetime | None:
    return min(finding.since for finding in penalty.case.findings) if penalty.case else None


def _ongoing(fleet: Fleet, now: datetime) -> list[IncidentView]:
    return [i for i in fleet.incidents() if i.start <= now and (i.end is None or i.end > now)]


# By path: the template, and the view that fills it.
PAGES: dict[str, tuple[str, Callable[[Fleet, Overview, Query, Role], Values]]] = {
    "/": ("fleet.html", fleet_page),
    "/agent": ("agent.html", agent_page),
    "/reviews": ("reviews.html", reviews_page),
    "/penalty": ("penalty.html", penalty_page),
    "/rollouts": ("rollouts.html", rollouts_page),
    "/supervision": ("supervision.html", supervision_page),
    "/incidents": ("incidents.html", incidents_page),
    "/fairness": ("fairness.html", fairness_page),
    "/policy": ("policy.html", policy_page),
    "/log": ("log.html", log_page),
}
