"""The dashboard over HTTP: its pages, the forms on them, and the door."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from time import time
from typing import Any
from urllib.parse import parse_qsl
from zoneinfo import ZoneInfo

from litestar import Response, Router, get, post
from litestar.datastructures import Cookie
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler

from fairmark.calls import CALLS, ForbiddenError, UnauthenticatedError
from fairmark.errors import ConflictError, FairmarkError, InputError, NotFoundError
from fairmark.roles import REVIEWERS
from fairmark.server.access import require_role
from fairmark.server.bodies import read_body
from fairmark.server.dashboard import actions, session, zones
from fairmark.server.dashboard.rendering import Asset, assets, render
from fairmark.server.dashboard.views import PAGES
from fairmark.server.dashboard.wording import link, sentence
from fairmark.server.guard import PUBLIC, header, open_to, token_of
from fairmark.server.replies import AnyRequest, for_callers, on_error, status_of
from fairmark.server.service import Service

# A key of the application's state. Its text stands at the top of every page.
CAPTION = "dashboard_caption"
# Another: the address of a trace in the operator's tracing tool, with `{trace_id}` in it.
TRACE_URL = "dashboard_trace_url"

_MOST_FIELDS = 50
_YEAR_S = 365 * 86_400
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def routes(service: Service) -> list[Router]:
    handlers = [
        *(_page_route(service, path) for path in PAGES),
        *(_action_route(service, name) for name in actions.ACTIONS),
        _zone_route(),
        *_door_routes(service),
        *(_asset_route(name, asset) for name, asset in assets().items()),
    ]
    # Every call that a page reads is open to exactly these roles, or to more.
    signed_in = open_to(REVIEWERS, secret_from=session.secret_of)
    return [Router("/", route_handlers=handlers, opt=signed_in, exception_handlers={Exception: _on_error})]


def _page_route(service: Service, path: str) -> HTTPRouteHandler:
    @get(path)
    async def page(request: AnyRequest) -> Response[Any]:
        if header(request, b"fairmark-version") == _version(request, service.head):
            return Response(b"", status_code=HTTPStatus.NO_CONTENT, headers=_HEADERS)
        query = _fields(request.scope["query_string"])
        action = actions.ACTIONS.get(query.pop("done", ""))
        return _html(await service.run(_page, service, request, path, query, done=action.done if action else None))

    return page


def _action_route(service: Service, name: str) -> HTTPRouteHandler:
    @post(f"/do/{name}", opt={"roles": CALLS[name].roles & REVIEWERS})
    async def act(request: AnyRequest) -> Response[Any]:
        typed = _fields(await read_body(request), keep_blank=True)
        path, _, rest = typed.get("back", "").partition("?")
        path, query = (path, _fields(rest.encode())) if path in PAGES else ("/", {})
        try:
            session.check_form(request, typed.get("csrf", ""))
            subject = _fields(request.scope["query_string"])
            preview = await service.run(actions.perform, service.fleet, token_of(request), name, subject, typed)
        except (InputError, ConflictError, NotFoundError, ForbiddenError) as error:
            # Our own page's form fails the check when another person has signed in since. Another site's is not shown.
            if isinstance(error, ForbiddenError) and header(request, b"sec-fetch-site") != "same-origin":
                raise
            if isinstance(error, actions.StaleError):
                del typed["seen"]  # the sender has now been told
            page = await service.run(_page, service, request, path, query, problem=sentence(error), typed=typed)
            return _html(page, status_of(error))
        if preview:
            asked = {"preview": preview, "action": link(f"/do/{name}", subject)}
            return _html(await service.run(_page, service, request, path, query, asked=asked, typed=typed))
        query = {} if name == "incident" else query  # its preview is done with
        return _redirect(link(path, query, done=name))

    return act


def _zone_route() -> HTTPRouteHandler:
    @post("/set-zone")
    async def set_zone(request: AnyRequest) -> Response[Any]:
        typed = _fields(await read_body(request))
        session.check_form(request, typed.get("csrf", ""))
        cookie = Cookie(key=zones.COOKIE, value=zones.named(typed.get("zone", "")).key, max_age=_YEAR_S, samesite="lax")
        return _redirect(session.own_page(typed.get("back", "/")), cookie)

    return set_zone


def _door_routes(service: Service) -> list[HTTPRouteHandler]:
    @get("/sign-in", opt=PUBLIC)
    async def door(request: AnyRequest) -> Response[Any]:
        return _door(request, _fields(request.scope["query_string"]).get("back", "/"))

    @post("/sign-in", opt=PUBLIC)
    async def sign_in(request: AnyRequest) -> Response[Any]:
        typed = _fields(await read_body(request))
        secret, back = typed.get("token", "").strip(), typed.get("back", "/")
        try:
            session.check_form(request, typed.get("csrf", ""), "visitor")
            require_role(await service.authenticate(secret), REVIEWERS)
        except FairmarkError as error:
            return _door(request, back, error)
        return _redirect(session.own_page(back), session.cookie(request, "session", secret))

    @post("/sign-out", opt=PUBLIC)
    async def sign_out(request: AnyRequest) -> Response[Any]:
        if not session.secret_of(request):
            return _redirect("/sign-in")
        session.check_form(request, _fields(await read_body(request)).get("csrf", ""))
        return _redirect("/sign-in", session.cookie(request, "session", None))

    return [door, sign_in, sign_out]


def _asset_route(name: str, asset: Asset) -> HTTPRouteHandler:
    @get(f"/assets/{name}", opt=PUBLIC)
    async def file() -> Response[bytes]:
        headers = _HEADERS | {"Cache-Control": "public, max-age=31536000, immutable"}
        return Response(asset.content, media_type=asset.media_type, headers=headers)

    return file


def _page(
    service: Service,
    request: AnyRequest,
    path: str,
    query: dict[str, str],
    *,
    done: str | None = None,
    problem: str | None = None,
    asked: Mapping[str, object] | None = None,
    typed: Mapping[str, str] | None = None,
) -> str:
    (template, view), token = PAGES[path], token_of(request)
    # The overview is read first, so that a page never claims a later version than it shows.
    overview = service.fleet.overview()
    return render(
        template,
        **view(service.fleet, overview, query, token.role),
        overview=overview,
        version=_version(request, overview.seq),
        zone=_zone(request),
        trace_url=request.app.state.get(TRACE_URL),
        can=partial(actions.is_possible, service.fleet, token),
        path=path,
        query=query,
        here=link(path, query),
        origin=session.origin(request),
        caption=request.app.state.get(CAPTION),
        holder=token,
        may=lambda action: token.role in CALLS[action].roles,
        csrf=session.csrf(session.secret_of(request) or ""),
        done=done,
        problem=problem,
        asked=asked,
        typed=typed or {},
    )


def _version(request: AnyRequest, seq: int) -> str:
    """A page changes with the log, with who reads it, and each minute, since it says how long ago things were."""
    return f"{seq}.{time() // 60:.0f}.{token_of(request).token_id}"


def _zone(request: AnyRequest) -> ZoneInfo:
    with suppress(InputError):
        return zones.named(request.cookies.get(zones.COOKIE, ""))
    return ZoneInfo("UTC")


def on_stray_error(request: AnyRequest, error: Exception) -> Response[Any]:
    """For the whole application: a browser that asks for no route gets a page, and any other caller JSON."""
    is_lost = isinstance(error, HTTPException) and error.status_code in (404, 405)
    if is_lost and "text/html" in (header(request, b"accept") or "") and not request.scope["path"].startswith("/v1/"):
        return _html(render("problem.html", heading="Not found", problem="No page has this address."), 404)
    return on_error(request, error)


def _door(request: AnyRequest, back: str, error: FairmarkError | None = None) -> Response[Any]:
    secret = session.visitors_secret(request)
    page = render(
        "sign_in.html",
        back=session.own_page(back),
        csrf=session.csrf(secret),
        problem=error and sentence(for_callers(error)),
        opened_by_hand=header(request, b"sec-fetch-site") == "none",
    )
    return _html(page, status_of(error) if error else HTTPStatus.OK, session.cookie(request, "visitor", secret))


def _on_error(request: AnyRequest, error: Exception) -> Response[Any]:
    if isinstance(error, UnauthenticatedError):
        wanted = f"{request.scope['path']}?{request.scope['query_string'].decode('latin-1')}".rstrip("?")
        return _redirect(link("/sign-in", back=wanted if request.method == "GET" and wanted != "/" else None))
    if isinstance(error, HTTPException):
        return on_stray_error(request, error)
    told = for_callers(error)
    status = HTTPStatus(status_of(told))
    return _html(render("problem.html", heading=status.phrase.capitalize(), problem=sentence(told)), status)


def _fields(encoded: bytes, *, keep_blank: bool = False) -> dict[str, str]:
    try:
        return dict(parse_qsl(encoded.decode(), keep_blank, errors="strict", max_num_fields=_MOST_FIELDS))
    except ValueError:
        cause = f"the form or address is not UTF-8, or has over {_MOST_FIELDS} fields"
        raise InputError(cause, "Use the page's own links and forms.") from None


def _html(page: str, status: int = HTTPStatus.OK, *cookies: Cookie) -> Response[str]:
    return Response(page, status_code=status, media_type="text/html", headers=_HEADERS, cookies=cookies)


def _redirect(to: str, *cookies: Cookie) -> Response[bytes]:
    return Response(b"", status_code=HTTPStatus.SEE_OTHER, headers=_HEADERS | {"Location": to}, cookies=cookies)
