"""The calls of `Fleet` that are served: where, to whom, and how their errors travel. Standard library only.

An argument named in a call's path goes there, percent-encoded. The others go in the query of a GET or DELETE, and
otherwise in a JSON object. `actor` is never sent: it is the token's holder. Every success is a 200 with the result.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from fairmark import errors
from fairmark.errors import FairmarkError, InputError, StoreError
from fairmark.roles import OPERATORS, REPORTERS, REVIEWERS, STAFF, Role


class Call(NamedTuple):
    name: str
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
    path: str
    roles: frozenset[Role]
    # An agent may make the call too, if this argument names itself or its own penalty. Otherwise it never may.
    own: Literal["agent", "penalty_id"] | None = None

    @property
    def all_roles(self) -> frozenset[Role]:
        return self.roles | {"agent"} if self.own else self.roles

    @property
    def in_path(self) -> tuple[str, ...]:
        return tuple(segment[1:-1] for segment in self.path.split("/") if segment.startswith("{"))

    @property
    def has_body(self) -> bool:
        return self.method not in ("GET", "DELETE")

    def path_for(self, arguments: Mapping[str, object]) -> str:
        return self.path.format_map({name: segment(str(arguments[name])) for name in self.in_path})


CALLS: Mapping[str, Call] = {
    call.name: call
    for call in (
        Call("register", "PUT", "/v1/agents/{agent}", REPORTERS),
        Call("assign", "POST", "/v1/assignments", REPORTERS),
        Call("admit", "POST", "/v1/agents/{agent}/admissions", REPORTERS, own="agent"),
        # One route: an object is `record`, and a bare list is `record_many`.
        Call("record", "POST", "/v1/outcomes", REPORTERS),
        Call("record_many", "POST", "/v1/outcomes", REPORTERS),
        Call("grade", "POST", "/v1/outcomes/{id}/grade", STAFF),
        Call("amend", "POST", "/v1/outcomes/{id}/amendments", REVIEWERS),
        Call("note", "POST", "/v1/agents/{agent}/notes", REPORTERS),
        Call("speak_up", "POST", "/v1/agents/{agent}/messages", OPERATORS, own="agent"),
        Call("report_conditions", "PUT", "/v1/conditions", REPORTERS),
        Call("incident", "POST", "/v1/incidents", REVIEWERS),
        Call("end_incident", "POST", "/v1/incidents/{incident_id}/end", REVIEWERS),
        Call("withdraw_incident", "POST", "/v1/incidents/{incident_id}/withdrawal", REVIEWERS),
        Call("preview_incident", "GET", "/v1/incident-preview", REVIEWERS),
        Call("incidents", "GET", "/v1/incidents", REVIEWERS),
        Call("leaderboard", "GET", "/v1/agents", STAFF),
        Call("standing", "GET", "/v1/agents/{agent}", STAFF, own="agent"),
        Call("predict", "GET", "/v1/agents/{agent}/prediction", STAFF),
        Call("details", "GET", "/v1/agents/{agent}/details", REVIEWERS),
        Call("explain", "GET", "/v1/agents/{agent}/explanation", REVIEWERS, own="agent"),
        Call("trust_history", "GET", "/v1/agents/{agent}/trust-history", REVIEWERS),
        Call("peers", "GET", "/v1/agents/{agent}/peers", REVIEWERS),
        Call("overview", "GET", "/v1/overview", REVIEWERS),
        Call("ungraded", "GET", "/v1/ungraded", REVIEWERS),
        Call("ledger", "GET", "/v1/ledger", REVIEWERS),
        Call("log", "GET", "/v1/log", REVIEWERS),
        # The reply is JSON Lines, one outcome a line.
        Call("export_history", "GET", "/v1/history", REVIEWERS),
        Call("import_history", "POST", "/v1/history", OPERATORS),
        Call("inherit", "POST", "/v1/inheritance", OPERATORS),
        Call("penalize", "POST", "/v1/penalties", REVIEWERS),
        Call("penalties", "GET", "/v1/penalties", REVIEWERS),
        Call("penalty", "GET", "/v1/penalties/{penalty_id}", REVIEWERS, own="penalty_id"),
        Call("appeal", "POST", "/v1/penalties/{penalty_id}/appeals", OPERATORS, own="penalty_id"),
        Call("review", "POST", "/v1/penalties/{penalty_id}/reviews", REVIEWERS),
        Call("withdraw_overturn", "POST", "/v1/penalties/{penalty_id}/restoration", REVIEWERS),
        Call("lift", "POST", "/v1/penalties/{penalty_id}/lift", REVIEWERS),
        Call("reviews", "GET", "/v1/reviews", REVIEWERS),
        Call("statistics", "GET", "/v1/statistics", REVIEWERS),
        Call("fairness", "GET", "/v1/fairness", REVIEWERS),
        Call("alerts", "GET", "/v1/alerts", REVIEWERS),
        Call("retrain", "POST", "/v1/agents/{agent}/retraining", REVIEWERS, own="agent"),
        Call("cross_train", "POST", "/v1/agents/{agent}/cross-training", REVIEWERS),
        Call("give_account", "POST", "/v1/agents/{agent}/account", OPERATORS, own="agent"),
        Call("check_in", "POST", "/v1/agents/{agent}/check-ins", REPORTERS, own="agent"),
        Call("supervise", "POST", "/v1/agents/{agent}/supervision", REVIEWERS),
        Call("sign_off", "POST", "/v1/agents/{agent}/sign-off", REVIEWERS),
        Call("courses", "GET", "/v1/courses", REVIEWERS),
        Call("brief", "GET", "/v1/agents/{agent}/brief", REVIEWERS, own="agent"),
        Call("progress", "GET", "/v1/agents/{agent}/progress", REVIEWERS, own="agent"),
        Call("notices", "GET", "/v1/agents/{agent}/notices", REVIEWERS, own="agent"),
        Call("rollout", "POST", "/v1/agents/{agent}/rollout", OPERATORS),
        Call("pause_rollout", "POST", "/v1/agents/{agent}/rollout/pause", OPERATORS),
        Call("promote", "POST", "/v1/agents/{agent}/rollout/promotion", OPERATORS),
        Call("roll_back", "POST", "/v1/agents/{agent}/rollout/rollback", OPERATORS),
        Call("rollouts", "GET", "/v1/rollouts", STAFF),
        Call("compare", "GET", "/v1/comparison", REVIEWERS),
        Call("set_trust", "PUT", "/v1/agents/{agent}/trust", OPERATORS),
        Call("seed_affinity", "PUT", "/v1/agents/{agent}/affinity", OPERATORS),
        Call("retire", "POST", "/v1/agents/{agent}/retirement", OPERATORS),
        Call("settings", "GET", "/v1/settings", REVIEWERS),
        Call("configure", "PATCH", "/v1/settings", OPERATORS),
        Call("tick", "POST", "/v1/tick", OPERATORS),
        Call("verify", "GET", "/v1/verification", REVIEWERS),
        Call("redact", "POST", "/v1/log/{seq}/redaction", OPERATORS),
        Call("prune", "POST", "/v1/prunings", OPERATORS),
        Call("forget", "POST", "/v1/agents/{agent}/erasure", OPERATORS),
        Call("create_token", "POST", "/v1/tokens", OPERATORS),
        Call("tokens", "GET", "/v1/tokens", OPERATORS),
        Call("revoke_token", "DELETE", "/v1/tokens/{token_id}", OPERATORS),
        Call("add_webhook", "POST", "/v1/webhooks", OPERATORS),
        Call("webhooks", "GET", "/v1/webhooks", OPERATORS),
        Call("remove_webhook", "DELETE", "/v1/webhooks/{name}", OPERATORS),
        Call("followers", "GET", "/v1/followers", REVIEWERS),
    )
}

LOCAL_ONLY: Mapping[str, str] = {
    "backup": "it writes to a path on the server",
    "close": "the server owns its store",
    "is_new": "it describes the opening of a store",
    "watch": "it runs the caller's own code, between `admit` and `record`",
}


class UnauthenticatedError(FairmarkError):
    """The token is missing, unknown, revoked or expired."""

    code = "unauthenticated"


class ForbiddenError(FairmarkError):
    """The token is good, but does not allow this."""

    code = "forbidden"


class TooLargeError(InputError):
    """A request is over the limit of its size."""

    code = "too_large"


class OverloadedError(StoreError):
    """The server has too much waiting. Nothing was done, and the same request can be sent again."""

    code = "overloaded"


STATUSES: Mapping[type[FairmarkError], int] = {
    InputError: 400,
    UnauthenticatedError: 401,
    ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.RefusedError: 409,
    TooLargeError: 413,
    OverloadedError: 429,
    StoreError: 503,
}


def error_from(problem: Mapping[str, Any]) -> FairmarkError:
    """The error that a problem+json reply stands for, of the class that the server raised."""
    kind = next((kind for kind in STATUSES if kind.code == problem.get("code")), FairmarkError)
    return kind(str(problem.get("cause", "")), str(problem.get("remedy", "")), place=str(problem.get("place", "")))


def segment(name: str) -> str:
    """A name as one segment of a path. Dots alone are escaped too, or they would mean a parent folder."""
    return quote(name, safe="", errors="surrogatepass") if name.strip(".") else "%2E" * len(name)
