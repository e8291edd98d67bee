"""Results as JSON, and errors as problem+json (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import msgspec
from litestar import Request, Response
from litestar.exceptions import HTTPException

from fairmark.calls import STATUSES
from fairmark.errors import FairmarkError, InputError, NotFoundError, StoreError, shown
from fairmark.server.service import logger

AnyRequest = Request[Any, Any, Any]

JSON = "application/json"
PROBLEM_JSON = "application/problem+json"
_RETRY = {"Retry-After": "1"}
HEADERS: Mapping[int, Mapping[str, str]] = {401: {"WWW-Authenticate": "Bearer"}, 429: _RETRY, 503: _RETRY}

encode = msgspec.json.Encoder().encode


class Problem(msgspec.Struct, frozen=True, kw_only=True):
    """An error. `detail` is `place`, `cause` and `remedy` as sentences, and `code` is for programs."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str
    cause: str
    remedy: str
    place: str


def reply(result: object, headers: Mapping[str, str] | None = None) -> Response[bytes]:
    return Response(encode(result), media_type=JSON, headers=headers)


def status_of(error: FairmarkError) -> int:
    return next((STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES), 500)


def for_callers(error: Exception) -> FairmarkError:
    """What any caller may be told of an error. The rest is for the server's log."""
    if not isinstance(error, FairmarkError):
        logger.error("A request failed unexpectedly", exc_info=error)
        return FairmarkError("the server failed unexpectedly", "Its log has the details.")
    # A store's errors name its path, or its host and user. While it is down, no caller's token can be checked.
    if isinstance(error, StoreError) and error.place:
        remedy = "Send it again: an id makes it count once. The server's log has the details."
        return StoreError("the store cannot be used now", remedy)
    return error


def as_problem(error: FairmarkError, status: int) -> Problem:
    error = for_callers(error)
    return Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=str(error),
        code=error.code,
        cause=error.cause,
        remedy=error.remedy,
        place=error.place,
    )


def problem(error: FairmarkError, status: int, headers: Mapping[str, str] | None = None) -> Response[bytes]:
    headers = {**HEADERS.get(status, {}), **(headers or {})}
    return Response(encode(as_problem(error, status)), status_code=status, media_type=PROBLEM_JSON, headers=headers)


def on_error(request: AnyRequest, error: Exception) -> Response[bytes]:
    if isinstance(error, FairmarkError):
        return problem(error, status_of(error))
    if isinstance(error, HTTPException) and error.status_code == HTTPStatus.NOT_FOUND:
        remedy = "/docs lists the routes. A name in a path must be percent-encoded."
        return problem(NotFoundError(f"there is no route {shown(request.scope['path'])}", remedy), 404)
    if isinstance(error, HTTPException) and error.status_code < HTTPStatus.INTERNAL_SERVER_ERROR:
        return problem(InputError(error.detail, "/docs describes the routes."), error.status_code, error.headers)
    return problem(for_callers(error), 500)
