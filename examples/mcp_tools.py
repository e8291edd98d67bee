"""An orchestrator and an agent use one fleet over MCP. A script stands in for both models. Needs the `mcp` extra."""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from mcp import Client, StdioServerParameters


def connect(store, *role):
    arguments = ["-m", "fairmark", "mcp", "--store", str(store), *role]
    return Client(StdioServerParameters(command=sys.executable, args=arguments))


async def use(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        raise RuntimeError(result.content[0].text)
    return result.structured_content


async def main(store):
    async with connect(store, "--orchestrator", "planner") as planner, connect(store, "--agent", "coder") as coder:
        await use(planner, "register", agent="coder")
        task_id = (await use(planner, "assign", task_type="api"))["task_id"]

        await use(coder, "escalate", text="The staging database refuses my password.", task_id=task_id)
        refused = await coder.call_tool("record", {"agent": "coder", "outcome": "success"})
        print("The agent tries to report its own success:", refused.content[0].text)

        await use(planner, "record", agent="coder", outcome="finished", task_id=task_id)
        await use(planner, "grade", id=task_id, outcome="failure", lesson="Run the migrations before the tests.")
        print((await use(coder, "brief"))["text"])


with TemporaryDirectory() as folder:
    asyncio.run(main(Path(folder, "fleet.db")))
