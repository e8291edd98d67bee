"""The OpenAPI document. A route is in it if its `opt` holds an `Operation`. Path and roles are the route's own."""

from collections.abc import Iterator, Mapping, Sequence
from http import HTTPStatus
from importlib.metadata import version
from typing import Any, NamedTuple, get_args

import msgspec
from litestar import Litestar
from litestar.routes import HTTPRoute

from fairmark import limits
from fairmark.roles import Role
from fairmark.server.replies import HEADERS, JSON, PROBLEM_JSON, Problem
from fairmark.server.signatures import REQUIRED, Argument, as_checked

Json = dict[str, Any]

ERRORS = {
    400: "The request cannot be used as given. The problem names the field or the limit.",
    401: "The token is missing, unknown, revoked or expired.",
    403: "The token's role does not allow this, or an agent asked about another.",
    404: "What the request names does not exist.",
    409: "The rules or an earlier request forbid this.",
    413: f"The body is over {limits.REQUEST_BYTES // 10**6} MB, as sent or once decompressed.",
    429: "The token is over its rate limit, or too much work is waiting. Nothing was stored.",
    503: "The store cannot be used. The request was not acknowledged.",
}
_ABOUT = (
    "Trust, reputation and penalties for one fleet of agents. Send a token as `Authorization: Bearer TOKEN`."
    " A write is answered once it is on disk. An agent's token opens its own record alone."
    " Times are RFC 3339, and in UTC unless they say otherwise."
)


class Operation(NamedTuple):
    """What a route takes and gives, as types that msgspec understands."""

    name: str
    summary: str
    details: str = ""
    parameters: Mapping[str, Argument] = {}  # in the path, or else in the query
    headers: Mapping[str, Argument] = {}
    body: Any = None
    result: Any = None  # of a stream, one item
    media_type: str = JSON
    is_paged: bool = False
    errors: Sequence[int] = tuple(ERRORS)
    protocol_types: Sequence[str] = ()  # of the request and of every reply, where another protocol defines them

    @property
    def opt(self) -> dict[str, Any]:
        return {"operation": self}


class _Route(NamedTuple):
    path: str
    method: str
    roles: Sequence[Role] | None  # None needs no token
    operation: Operation

    @property
    def arguments(self) -> Iterator[tuple[str, str, Argument]]:
        for name, argument in self.operation.parameters.items():
            yield name, "path" if f"{{{name}}}" in self.path else "query", as_checked(name, argument)
        for name, argument in self.operation.headers.items():
            yield name, "header", argument


def body_of(name: str, arguments: Mapping[str, Argument]) -> type:
    """The type of a JSON object of these fields."""
    checked = {field: as_checked(field, argument) for field, argument in arguments.items()}
    fields = [(f, kind) if default is REQUIRED else (f, kind, default) for f, (kind, default) in checked.items()]
    title = f"{name.title().replace('_', '')}Body"
    return msgspec.defstruct(title, fields, kw_only=True, forbid_unknown_fields=True)


def document(app: Litestar) -> Json:
    routes = sorted(_routes(app), key=lambda route: route.path)
    # All in one go, so that types which share a name get different ones.
    kinds = [Problem, *(kind for route in routes for kind in _kinds(route))]
    made, components = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    schemas = iter(_portable(list(made)))
    problem = {PROBLEM_JSON: {"schema": next(schemas)}}
    paths: dict[str, Json] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Fairmark", "version": version("fairmark"), "description": _ABOUT},
        "paths": paths,
        "components": {
            "schemas": _portable(components),
            "responses": {_error_name(status): _error(status, problem) for status in ERRORS},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _routes(app: Litestar) -> Iterator[_Route]:
    for route in app.routes:
        for handler in route.route_handlers if isinstance(route, HTTPRoute) else ():
            if operation := handler.opt.get("operation"):
                allowed = handler.opt.get("roles", ())
                roles = None if handler.opt.get("public") else [role for role in get_args(Role) if role in allowed]
                for method in handler.http_methods - {"HEAD"}:
                    yield _Route(route.path_format, method, roles, operation)


def _kinds(route: _Route) -> list[Any]:
    """In the order in which `_operation` takes their schemas."""
    return [route.operation.body, route.operation.result, *(argument.kind for *_, argument in route.arguments)]


def _operation(route: _Route, schemas: Iterator[Json]) -> Json:
    operation, body, result = route.operation, next(schemas), next(schemas)
    errors = [status for status in operation.errors if status != HTTPStatus.REQUEST_ENTITY_TOO_LARGE or operation.body]
    described: Json = {
        "operationId": operation.name,
        "summary": " ".join(operation.summary.split()),
        "description": operation.details,
        "tags": [route.path.split("/")[2] if route.path.startswith("/v1/") else "server"],
        "security": [] if route.roles is None else [{"token": []}],
        "x-roles": route.roles,
        "parameters": [_parameter(name, place, argument, next(schemas)) for name, place, argument in route.arguments],
        "responses": {
            "200": _success(operation, result),
            **{str(status): {"$ref": f"#/components/responses/{_error_name(status)}"} for status in errors},
        },
    }
    if operation.protocol_types:
        content: Json = {media_type: {"schema": {}} for media_type in operation.protocol_types}
        described["requestBody"] = {"required": False, "content": content}
        described["responses"] = {
            str(status): {"description": HTTPStatus(status).phrase, "content": content}
            for status in (200, *operation.errors)
        }
    elif operation.body:
        described["requestBody"] = {"required": not _may_be_empty(operation.body), "content": {JSON: {"schema": body}}}
    return described


def _parameter(name: str, place: str, argument: Argument, schema: Json) -> Json:
    # Text has no way to say null: such a parameter is left out.
    options = [option for option in schema.get("anyOf", [schema]) if option != {"type": "null"}]
    schema = options[0] if len(options) == 1 else {"anyOf": options}
    if argument.default not in (REQUIRED, None):
        schema = schema | {"default": msgspec.to_builtins(argument.default)}
    return {"name": name, "in": place, "required": place == "path" or argument.default is REQUIRED, "schema": schema}


def _success(operation: Operation, result: Json) -> Json:
    # OpenAPI 3.1 cannot describe the items of a stream, so they go under the name that 3.2 gives them, as an extension.
    is_stream = operation.media_type != JSON and operation.result is not None
    content = {"schema": result if operation.media_type == JSON else {"type": "string"}}
    if is_stream:
        content["x-itemSchema"] = result
    success: Json = {"description": "The result.", "content": {operation.media_type: content}}
    if operation.is_paged:
        link = 'The next page, as rel="next", if there may be one.'
        success["headers"] = {"Link": {"description": link, "schema": {"type": "string"}}}
    return success


def _error(status: int, content: Json) -> Json:
    headers = {name: {"required": True, "schema": {"type": "string"}} for name in HEADERS.get(status, ())}
    return {"description": ERRORS[status], "headers": headers, "content": content}


def _error_name(status: int) -> str:
    return f"Problem{status}"


def _may_be_empty(body: Any) -> bool:
    return isinstance(body, type) and not any(field.required for field in msgspec.structs.fields(body))


def _portable(schema: Any) -> Any:
    """Without the patterns, which name surrogates in a way that few tools accept. Descriptions say the same."""
    if isinstance(schema, list):
        return [_portable(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {key: _portable(value) for key, value in schema.items() if not (key == "pattern" and isinstance(value, str))}
    is_name = "pattern" in schema and schema.get("maxLength") == limits.NAME_CHARS
    return kept | {"minLength": 1} if is_name else kept
