"""What each page shows. A view asks the fleet's public calls and gives its template's values; it knows no HTTP."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import tomli_w
from msgspec.structs import replace

from fairmark.audit import savings
from fairmark.audit.results import Estimate
from fairmark.audit.story import story_of
from fairmark.errors import InputError
from fairmark.fleet import Fleet
from fairmark.fleet.plumbing import Plumbing
from fairmark.model.discipline_views import PenaltyView
from fairmark.model.events import KINDS
from fairmark.model.overview_views import Overview, RecentWork
from fairmark.model.presets import departures
from fairmark.model.rollouts import RolloutView
from fairmark.model.views import Affinity, Details, LogEntry
from fairmark.policy_files import to_toml
from fairmark.reports.charts import Column
from fairmark.roles import Role
from fairmark.server.access import visible_kinds
from fairmark.server.dashboard import actions, attention, zones
from fairmark.server.dashboard.board import Query, arranged, page_of, whole_number
from fairmark.server.dashboard.history import History, history
from fairmark.server.dashboard.search import search
from fairmark.server.dashboard.wording import sentence

Values = dict[str, Any]

_ROWS = 25
_MOST_NEEDS, _ALL_NEEDS = 6, 100
_LEAST_GRADED = 20
_HEAT_COLUMNS = 20
_LOG_ROWS = 50
_LATELY_ENTRIES = 10_000
# No index serves a search of every entry, and writers wait while it runs, so one page looks no further back.
_SEARCHED_ENTRIES = 100_000
PERIODS = {"24": "24 hours", "168": "7 days", "720": "30 days"}


def fleet_page(fleet: Fleet, overview: Overview, query: Query, role: Role) -> Values:
    everyone, task_type, retired = fleet.leaderboard(), query.get("type"), query.get("show") == "retired"
    listed = fleet.leaderboard(task_type, retired=retired) if task_type or retired else everyone
    board = page_of(arranged(listed, query), query, _ROWS)
    needs = attention.needs(fleet, [incident for incident in fleet.incidents() if incident.status == "ongoing"])
    shown = needs[: _ALL_NEEDS if query.get("needs") else _MOST_NEEDS]
    names = [standing.agent for _, standing in board.rows]
    work = Plumbing(fleet).recent_work(names + [need.agent for need in shown if need.agent])
    graded_types = [kind for kind in overview.task_types if kind.graded][:_HEAT_COLUMNS]
    return {
        "board": board,
        "work": {of.agent: of for of in work},
        "heat_rows": [replace(of, skills=tuple(map(_graded_only, of.skills))) for of in work[: len(names)]],
        "heat_columns": sorted(Column(kind.task_type, kind.graded, kind.success_rate) for kind in graded_types),
        "needs": shown,
        "more_needs": len(needs) - len(shown),
        "unavailable": [standing for standing in everyone if not standing.available],
        "rollouts": [rollout for rollout in fleet.rollouts() if not rollout.ended_at],
        **_market(fleet, work[: len(names)], task_type),
    }


def _market(fleet: Fleet, among: Sequence[RecentWork], task_type: str | None) -> Values:
    """By each one's chance of success now: a lifetime's rate would flatter an agent that has gone bad."""
    chances = {of.agent: fleet.predict(of.agent, task_type) for of in among if of.cost_usd is not None}
    field = {
        name: (Estimate(chance.probability, chance.low, chance.high), Estimate(cost, cost, cost))
        for name, chance in chances.items()
        if chance.graded >= _LEAST_GRADED and (cost := chance.cost_usd) is not None
    }
    return {"offers": savings.compared(field), "chances": chances}


def _graded_only(skill: Affinity) -> Affinity:
    return replace(skill, tasks=skill.graded, successes=round(skill.graded * (skill.success_rate or 0)))


def agent_page(fleet: Fleet, overview: Overview, query: Query, role: Role) -> Values:
    name = query.get("name", "")
    details, penalties = fleet.details(name), fleet.penalties(name, past=True)
    return {
        "details": details,
        "standing": details.standing,
        "why": fleet.explain(name),
        "history": _history(fleet, details),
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
    details = fleet.details(penalty.agent)
    endings = fleet.log(agent=penalty.agent, kinds=["penalty_ended"], newest_first=True)
    return {
        "penalty": penalty,
        "standing": details.standing,
        "review": next((review for review in penalty.reviews if review.closed_at is None), None),
        "ended": next((entry for entry in endings if entry.data["penalty_id"] == penalty.id), None),
        "peers": fleet.peers(penalty.agent, since=_since(penalty)),
        "history": _history(fleet, details),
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
        "graded": _graded_by_hand(fleet, overview),
    }


def _graded_by_hand(fleet: Fleet, overview: Overview) -> list[LogEntry]:
    """The latest word on each task that a reviewer has graded lately."""
    floor = max(0, overview.seq - _LATELY_ENTRIES)
    entries = fleet.log(after=floor, kinds=["corrected"], text="reviewer", newest_first=True, limit=_LOG_ROWS)
    by_hand = (entry for entry in reversed(entries) if entry.data["cause"] in ("grade", "amend") and entry.actor)
    latest = {entry.data["changes"][0]["after"]["seq"]: entry for entry in by_hand}
    return sorted(latest.values(), key=lambda entry: -entry.seq)[:10]


def incidents_page(fleet: Fleet, overview: Overview, query: Query, role: Role) -> Values:
    """An incident is declared from its preview, which is this page with the draft in its address."""
    values: Values = {"incidents": page_of(fleet.incidents(), query, _ROWS), "preview": None, "mistake": None}
    if "zone" in query:
        try:
            draft = {name: query.get(name, "") for name in ("provider", "task_type", "start", "end")}
            given = actions.arguments(draft, zones.named(query["zone"]))
            values["preview"] = fleet.preview_incident(**given)
            values["draft"] = {name: v.isoformat() if isinstance(v, datetime) else v for name, v in given.items()}
        except InputError as error:
            values["mistake"] = sentence(error)
    return values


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
        "departures": tomli_w.dumps(departures(settings.policy)),
        "changes": fleet.log(kinds=["policy_set"], newest_first=True, limit=10),
    }


def log_page(fleet: Fleet, overview: Overview, query: Query, role: Role) -> Values:
    kind, agent, before = query.get("kind", ""), query.get("agent") or None, whole_number(query, "before")
    routine = kind == "all" or (kind in KINDS and KINDS[kind].routine)
    top = min(before or overview.seq + 1, overview.seq + 1)
    floor = max(0, top - 1 - _SEARCHED_ENTRIES) if routine and not agent else 0
    kinds = visible_kinds(role, () if kind in ("", "all") else [kind])
    if agent and not (agent.strip() and fleet.log(agent=agent, limit=1)):
        agent = agent.strip() or None  # stray spaces, unless they are part of a name
    entries, older = search(
        fleet, query.get("q", ""), top, _LOG_ROWS, after=floor, agent=agent, kinds=kinds, decisions_only=not routine
    )
    return {"entries": entries, "older": older or (floor and floor + 1), "kinds": sorted(visible_kinds(role) or KINDS)}


def zone_page(fleet: Fleet, overview: Overview, query: Query, role: Role) -> Values:
    return {"zones": zones.names()}


def _history(fleet: Fleet, details: Details) -> History | None:
    story = story_of(fleet, details)
    return history(details.standing.agent, story, fleet.incidents()) if story else None


def _since(penalty: PenaltyView) -> datetime | None:
    return min(finding.since for finding in penalty.case.findings) if penalty.case else None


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
    "/zone": ("zone.html", zone_page),
}
