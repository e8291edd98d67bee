"""Every command works with a server's URL as its store, or says why not."""

import json
import re
import shlex
from functools import partial
from inspect import signature
from pathlib import Path

import pytest

from cli.reference import app_at, commands
from fairmark import Fleet
from fairmark.cli.app import build

# PENALTY stands for the latest one's id, and RECEIVER for an address. Nothing is sent: no agent retires meanwhile.
# A line that starts with + lets that many minutes pass.
STORY = (
    """
init
policy mode shadow --reason Careful
register trainee
penalty apply trainee 1
penalty review PENALTY overturn
penalty restore PENALTY --reason Hasty
penalty lift PENALTY
policy set classic --reason Stricter
policy mode enforce
policy show
register coder --task-type api --capacity 4
import outcomes.csv
agent seed coder 85 --task-type api
assign --task-type api --priority P1 --among coder
admit coder --priority P1
record coder finished --id first --task-type api --cost-usd 0.12
grade first success --quality 0.9
amend first system_error --reason Outage
note coder production_bug --text Oops
conditions --load 0.5
incident declare --provider acme --id api-down
incident end api-down
incident withdraw api-down
incident list
rollout coder v2
rollout pause coder
rollout promote coder
rollout coder v3
rollout roll-back coder
rollout list
compare --baseline coder --candidate writer
overview
agent trust-score set --agent coder --score 60
agent trust-score history coder
agent show coder
leaderboard
explain coder
predict coder --task-type api
ledger coder
penalty apply coder 3 --reason Reckless
penalty show PENALTY
penalty status --agent coder
penalty progress --agent coder
penalty appeal --penalty-id PENALTY --reason Unfair
penalty queue
penalty fairness --period 7d
penalty report --period 24h
penalty apply writer 3
penalty review --penalty-id PENALTY --action approve --reason Fine
penalty apply tester 2
penalty lift PENALTY --reason Enough
register writer --supervisor on-call
course start writer
course account writer Sorry
+15
course check-in writer --text Halfway
course supervise writer task-7 --feedback Good
course list
PRACTICE
course sign-off writer
brief writer
notices coder
alerts
policy compare default
webhook add pager RECEIVER --kind retired
webhook list
webhook remove pager
retire tester
token create --role reporter --name ci
token list
token revoke ci
log --agent coder --full
redact 3
export
forget tester
forget tester --yes
prune 2026-03-02T09:01:00Z
prune 2026-03-02T09:01:00Z --yes
verify
""".replace("PRACTICE", "\n".join(["+6\nrecord writer success"] * 15))
    .strip()
    .splitlines()
)

_TUPLES_AS_LISTS = str.maketrans("()", "[]", ",")  # in a log entry's data
_RANDOM = re.compile(r"whsec_[\w+/=]+|fm\w*_[\w-]{20,}|token-\w+|\b[0-9a-f]{32,}\b")


@pytest.mark.parametrize("form", ["", "--json"])
def test_a_command_prints_the_same_through_a_server(fairmark, twins, clock, monkeypatch, form):
    _, site = twins
    monkeypatch.setenv("LOGNAME", "on-call")
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setattr("fairmark.Fleet", partial(Fleet, clock=clock, seed=1))
    with Fleet("direct.db", clock=clock) as direct:
        direct.create_token("on-call", "operator")
    rows = (f"{agent},success,2026-03-02T08:00:00Z\n" for agent in ("coder", "writer", "tester"))
    Path("outcomes.csv").write_text("agent,outcome,at\n" + "".join(rows))

    def printed(line, store, *flags):
        out = fairmark(f"{line} {form}", "--store", store, *flags).out
        out = _RANDOM.sub("", out.replace(store, ""))
        return json.loads(out) if form else out.translate(_TUPLES_AS_LISTS).split()

    penalty = ""
    for line in STORY:
        if line.startswith("+"):
            clock.advance(minutes=int(line))
            continue
        line = line.replace("PENALTY", penalty).replace("RECEIVER", site.url)
        assert printed(line, site.url, "--token", site.token) == printed(line, "direct.db"), line
        if line.startswith("penalty apply"):
            penalty = site.fleet.standing(line.split()[2]).penalty_id


def test_the_story_leaves_out_no_command_that_takes_a_store():
    app = build()
    functions = {" ".join(path): app_at(app, path).default_command for path in commands(app)}
    with_store = {
        name for name, run in functions.items() if run and signature(run).parameters.keys() & {"target", "change"}
    }
    untold = {name for name in with_store if not any(f"{line} ".startswith(f"{name} ") for line in STORY)}
    assert untold == {"backup", "forget-broker", "hook claude-code", "mcp", "restore", "serve"}


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("backup copy.db --token TOKEN", "not possible through a server"),
        ("forget-broker --token TOKEN", "not possible through a server"),
        ("serve --port 0 --token TOKEN", "Give --store a file"),
        ("leaderboard", "needs a token"),
        ("leaderboard --token wrong", "token"),
        ("leaderboard --token TOKEN --fleet other", "a server has one fleet"),
        ("register coder --token TOKEN --actor somebody", "the token's holder"),
        ("agent show nobody --token TOKEN", "no agent 'nobody'"),
    ],
)
def test_what_a_server_cannot_do_is_explained(fairmark, twins, line, why):
    _, site = twins
    said = fairmark(line.replace("TOKEN", shlex.quote(site.token)), "--store", site.url, status=1).err
    assert why in " ".join(said.split())
    assert list(Path().iterdir()) == []


def test_a_command_neither_spools_nor_fails_open(fairmark, site, monkeypatch):
    monkeypatch.setenv("FAIRMARK_STORE", site.url)
    monkeypatch.setenv("FAIRMARK_TOKEN", site.token)
    for line in ("admit coder", "record coder success"):
        assert "cannot be reached" in " ".join(fairmark(line, status=1).err.split())
    with site.up():
        assert json.loads(fairmark("leaderboard --json").out)["agents"] == []
