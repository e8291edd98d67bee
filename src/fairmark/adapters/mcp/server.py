"""A toolbox, served over standard input and output."""

from importlib import metadata
from typing import Any

import anyio
import msgspec
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from fairmark.adapters.mcp.toolbox import Toolbox, UnknownToolError, output_schema
from fairmark.adapters.mcp.tools import Tool
from fairmark.calls import CALLS
from fairmark.errors import FairmarkError


def serve(toolbox: Toolbox) -> None:
    """Until the client hangs up. Meanwhile the SDK sends any stray output to standard error."""
    server = create_server(toolbox)

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)


def create_server(toolbox: Toolbox) -> Server[Any]:
    listing = types.ListToolsResult(tools=[_described(toolbox, tool) for tool in toolbox.tools])

    async def list_tools(context: object, request: object) -> types.ListToolsResult:
        return listing

    async def call_tool(context: object, request: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await anyio.to_thread.run_sync(toolbox.use, request.name, request.arguments or {})
        except UnknownToolError as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        except FairmarkError as error:
            # As a result, and not as an error of the protocol, so that the model reads it and can put it right.
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        text = msgspec.json.encode(result).decode()
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=result)

    return Server(
        "fairmark",
        version=metadata.version("fairmark"),
        instructions=toolbox.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _described(toolbox: Toolbox, tool: Tool) -> types.Tool:
    only_reads = CALLS[tool.call].method == "GET"
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=toolbox.input_schema(tool),
        output_schema=output_schema(tool),
        annotations=types.ToolAnnotations(read_only_hint=only_reads, destructive_hint=False, open_world_hint=False),
    )
