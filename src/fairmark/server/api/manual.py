"""The API's description: `/openapi.json` for programs, and the same as one page at `/docs`, which loads nothing."""

import json
from functools import cache
from typing import NamedTuple

from litestar import Litestar, Response, get
from litestar.handlers import HTTPRouteHandler

from fairmark.reports.pages import standalone
from fairmark.server.api import openapi
from fairmark.server.api.openapi import Json
from fairmark.server.guard import PUBLIC
from fairmark.server.replies import AnyRequest, reply
from fairmark.server.service import Service


class Word(NamedTuple):
    """A piece of a type's name. It is a link if it names a schema."""

    text: str
    is_link: bool = False


def routes(service: Service) -> list[HTTPRouteHandler]:
    # Made at the first request, when every part has given its routes.
    document = cache(openapi.document)

    @cache
    def page(app: Litestar) -> str:
        return standalone("api.html", api=document(app), errors=openapi.ERRORS, words=_words, note=_note)

    @get("/openapi.json", opt=PUBLIC)
    async def openapi_json(request: AnyRequest) -> Response[bytes]:
        return reply(document(request.app))

    @get("/docs", opt=PUBLIC)
    async def docs(request: AnyRequest) -> Response[str]:
        return Response(page(request.app), media_type="text/html")

    return [openapi_json, docs]


def _words(schema: Json) -> list[Word]:
    match schema:
        case {"$ref": target}:
            return [Word(target.rpartition("/")[2], is_link=True)]
        case {"anyOf": options}:
            return _joined(sorted(options, key=lambda option: "$ref" not in option), " or ")
        case {"enum": choices}:
            return [Word(" | ".join(map(json.dumps, choices)))]
        case {"prefixItems": items}:
            return [Word("["), *_joined(items, ", "), Word("]")]
        case {"items": dict(item)}:
            return [Word("list of "), *_words(item)]
        case {"additionalProperties": dict(value)}:
            return [Word("object of "), *_words(value)]
    return [Word(schema.get("format") or schema.get("type", "anything"))]


def _joined(schemas: list[Json], between: str) -> list[Word]:
    return [word for schema in schemas for word in (Word(between), *_words(schema))][1:]


def _note(schema: Json) -> str:
    notes = [option["description"] for option in (schema, *schema.get("anyOf", ())) if "description" in option]
    if schema.get("default") is not None and not isinstance(schema["default"], dict):
        notes.append(f"by default {json.dumps(schema['default'])}")
    return "; ".join(notes)
