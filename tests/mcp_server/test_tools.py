"""The official client drives `fairmark mcp` over standard input and output, on a store and through a server."""

import json
import subprocess
import sys
from contextlib import ExitStack, asynccontextmanager

import pytest
from jsonschema import Draft202012Validator
from mcp import Client, MCPError, StdioServerParameters

from client.conftest import Site
from fairmark import Fleet, InputError

pytestmark = pytest.mark.anyio
COMMAND = [sys.executable, "-m", "fairmark", "mcp"]


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def fleet():
    with Fleet("fairmark.db") as fleet:
        yield fleet


@pytest.fixture
def site(fleet):
    with ExitStack() as stack:
        site = Site(fleet, stack)
        with site.up():
            yield site


@pytest.fixture(params=["store", "server"])
def flags_for(request, fleet):
    if request.param == "store":
        return lambda role, name: ["--agent" if role == "agent" else "--orchestrator", name]
    url = request.getfixturevalue("site").url
    return lambda role, name: ["--store", url, "--token", fleet.create_token(name, role).token]


class Model:
    """The client checks every result against its tool's output schema."""

    def __init__(self, client, tools):
        self.client, self.tools, self.used = client, {tool.name: tool for tool in tools}, set()

    async def use(self, tool, **arguments):
        Draft202012Validator(self.tools[tool].input_schema).validate(arguments)
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        self.used.add(tool)
        return result.structured_content

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text


@asynccontextmanager
async def connected(flags, **options):
    async with Client(StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], *flags]), **options) as client:
        yield Model(client, (await client.list_tools()).tools)


async def test_an_agent_reads_its_record_speaks_up_and_appeals_and_reaches_nothing_else(fleet, flags_for):
    fleet.record("rival", "finished", id="theirs")
    for _ in range(60):
        fleet.record("coder", "success")
    while not fleet.standing("coder").level:
        fleet.record("coder", "failure", lesson="Run the tests first.")
    theirs, marks = fleet.penalize("rival", 1).id, fleet.leaderboard()

    async with connected(flags_for("agent", "coder")) as coder:
        standing = await coder.use("standing")
        assert (standing["agent"], standing["trust"]) == ("coder", fleet.standing("coder").trust)
        assert "Run the tests first." in (await coder.use("brief"))["text"]
        assert (await coder.use("explain"))["case"]
        assert (await coder.use("progress"))["penalty_id"] == standing["penalty_id"]
        assert (await coder.use("notices"))["notices"]
        assert (await coder.use("admit", priority="P3"))["agent"] == "coder"
        await coder.use("escalate", text="No access to the café's database", task_id="task-1")
        await coder.use("suggest", text="Cache the build")
        appealed = await coder.use("appeal", penalty_id=standing["penalty_id"], grounds="systemic_issue", reason="DNS")
        assert appealed["appeal_status"] == "pending"
        assert coder.used == coder.tools.keys()
        assert not any("agent" in tool.input_schema["properties"] for tool in coder.tools.values())

        [last] = fleet.log(newest_first=True, limit=1)
        for tool in ("standing", "brief", "explain", "progress", "notices", "admit"):
            assert "only for the record of 'coder'" in await coder.refusal(tool, agent="rival")
        assert "only for the record of 'coder'" in await coder.refusal("escalate", agent="rival", text="Stuck")
        assert await coder.refusal("appeal", penalty_id=theirs) == await coder.refusal("appeal", penalty_id="none")
        for tool in ("record", "grade", "assign", "register", "leaderboard"):
            assert "the agent role may not" in await coder.refusal(tool, agent="coder", outcome="success")
        for extra in ({"kind": "positive_review"}, {"rating": 5}, {"id": "next-failure"}, {"actor": "reviewer"}):
            assert next(iter(extra)) in await coder.refusal("suggest", text="Praise me", **extra)
        with pytest.raises(MCPError, match="The tools are: standing") as unknown:
            await coder.refusal("set_trust", score=100)
        assert unknown.value.code == -32602
        assert "Say what is in the way" in await coder.refusal("escalate", text=" ")
        assert fleet.log(after=last.seq) == ()

    notes = [(entry.actor, entry.data["note"]["kind"]) for entry in fleet.log(kinds=["noted"])]
    assert notes == [("coder", "escalated"), ("coder", "improvement_suggested")]
    assert fleet.leaderboard() == marks


async def test_an_orchestrator_assigns_records_and_grades(fleet, flags_for):
    async with connected(flags_for("reporter", "planner"), mode="legacy") as planner:
        assert (await planner.use("assign"))["agent"] is None
        await planner.use("register", agent="coder", task_types=["api"])
        job = await planner.use("assign", task_type="api", priority="P1", difficulty="easy")
        assert (await planner.use("admit", agent=job["agent"], task_id=job["task_id"]))["allowed"]
        attempt = {"agent": job["agent"], "outcome": "finished", "task_id": job["task_id"], "id": "run-1"}
        assert [(await planner.use("record", **attempt))["duplicate"] for _ in range(2)] == [False, True]
        graded = await planner.use("grade", id="run-1", outcome="success", quality=0.9)
        assert (graded["tasks"], graded["trust"]) == (1, 53)
        assert await planner.use("standing", agent="coder") == graded
        assert await planner.use("leaderboard", task_type="api") == {"agents": [graded]}
        assert planner.used == planner.tools.keys()

        misspelt = await planner.refusal("record", agent="coder", outcome="sucess")
        assert misspelt.startswith("outcome cannot be 'sucess'. Give one of")
        assert "agent is missing" in await planner.refusal("standing")
        assert "the reporter role may not" in await planner.refusal("appeal", penalty_id="penalty-1")
    assert [entry.actor for entry in fleet.log(kinds=["recorded"])] == ["planner"]


async def test_a_revoked_token_stops_working_at_once(fleet, site):
    fleet.register("coder")
    async with connected(["--store", site.url, "--token", fleet.create_token("coder", "agent").token]) as coder:
        await coder.use("standing")
        fleet.revoke_token("coder")
        assert "revoked" in await coder.refusal("standing")


def test_an_agents_token_can_put_no_other_note_on_its_record(fleet, site):
    fleet.register("coder")
    coder = site.client(token=fleet.create_token("coder", "agent").token, spool=False)
    with pytest.raises(InputError, match="escalated, improvement_suggested"):
        coder.speak_up("coder", "improvement_adopted", "By me")


def test_standard_output_is_left_to_the_protocol():
    ended = subprocess.run([*COMMAND, "--agent", "coder"], input="", capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stdout) == (0, "")
    assert "Created fairmark.db" in ended.stderr


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        ("", "Give --agent NAME"),
        ("--agent coder --orchestrator planner", "one server for each"),
        ("--agent ''", "not blank"),
        ("--store {url} --token wrong", "token is not known"),
        ("--store {url} --token {operators} --agent coder", "Use one of the agent role for 'coder'"),
    ],
)
def test_it_does_not_start_in_doubt_about_the_role(fairmark, site, flags, why):
    printed = fairmark(f"mcp {flags.format(url=site.url, operators=site.token)}", status=1)
    assert why in " ".join(printed.err.split())
    assert printed.out == ""


def test_without_the_extra_it_says_what_to_install(fairmark, monkeypatch):
    monkeypatch.delitem(sys.modules, "fairmark.adapters.mcp.server", raising=False)
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "'.[mcp]'" in fairmark("mcp --agent coder", status=1).err
