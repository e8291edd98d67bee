"""The tools of one token's holder: their schemas, and their use under the same rules as over HTTP."""

from collections.abc import Mapping
from typing import Any

import msgspec

from fairmark.adapters.mcp.tools import FOR_AN_AGENT, FOR_STAFF, TOOLS, Tool
from fairmark.calls import CALLS
from fairmark.errors import NotFoundError, shown
from fairmark.fleet import Fleet
from fairmark.model.tokens import Token
from fairmark.server.access import require_role
from fairmark.server.dispatch import check_known, perform
from fairmark.server.signatures import REQUIRED, as_checked, signature

Json = dict[str, Any]


class UnknownToolError(NotFoundError):
    """No role has a tool of that name."""


class Toolbox:
    def __init__(self, fleet: Fleet, token: Token) -> None:
        self._fleet, self._token = fleet, token
        self.instructions = FOR_AN_AGENT if token.agent else FOR_STAFF
        self.tools = [tool for tool in TOOLS if token.role in CALLS[tool.call].all_roles]

    def use(self, name: str, given: Mapping[str, Any]) -> Json:
        tool = next((tool for tool in TOOLS if tool.name == name), None)
        if tool is None:
            names = ", ".join(tool.name for tool in self.tools)
            raise UnknownToolError(f"there is no tool {shown(name)}", f"The tools are: {names}.")
        require_role(self._token, CALLS[tool.call].all_roles)
        check_known(given, tool.arguments)
        # An agent that names another is refused by `perform`, where ignoring the name would mislead it.
        arguments = {**self._implied(tool), **given, **tool.fixed}
        result = msgspec.to_builtins(perform(self._fleet, self._token, tool.call, arguments))
        return {tool.listed_as: result} if tool.listed_as else dict(result)

    def input_schema(self, tool: Tool) -> Json:
        expected = signature(tool.call).arguments
        offered = {name: as_checked(name, expected[name]) for name in tool.arguments if name not in self._implied(tool)}
        return {
            "type": "object",
            "properties": {
                name: msgspec.json.schema(argument.kind) | {"description": tool.arguments[name]}
                for name, argument in offered.items()
            },
            "required": [name for name, argument in offered.items() if argument.default is REQUIRED],
            "additionalProperties": False,
        }

    def _implied(self, tool: Tool) -> Json:
        return {"agent": self._token.agent} if self._token.agent and "agent" in tool.arguments else {}


def output_schema(tool: Tool) -> Json:
    result = signature(tool.call).result
    schema = msgspec.json.schema(msgspec.defstruct("Listing", [(tool.listed_as, result)]) if tool.listed_as else result)
    # The protocol wants an object at the root, where msgspec puts a reference to one.
    root: Json = schema["$defs"].pop(schema.pop("$ref").rpartition("/")[2])
    return root | schema if schema["$defs"] else root
