"""Every command says the same of a PostgreSQL store as of a file."""

import json
import re
from functools import partial
from pathlib import Path

from client.test_commands import STORY
from fairmark import Fleet

_RANDOM = re.compile(r"whsec_[\w+/=]+|fm\w*_[\w-]{20,}|\b[0-9a-f]{32,}\b")


def test_the_whole_story(fairmark, postgres, clock, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fairmark.Fleet", partial(Fleet, clock=clock, seed=1))
    rows = (f"{agent},success,2026-03-02T08:00:00Z\n" for agent in ("coder", "writer", "tester"))
    Path("outcomes.csv").write_text("agent,outcome,at\n" + "".join(rows))

    def printed(line, store):
        return json.loads(_RANDOM.sub("", fairmark(f"{line} --json --store", store).out.replace(store, "")))

    penalty = ""
    for line in ["token create --role operator --name on-call", *STORY]:
        if line.startswith("+"):
            clock.advance(minutes=int(line))
            continue
        # No server runs, so nothing is sent to the webhook.
        line = line.replace("PENALTY", penalty).replace("RECEIVER", "https://receiver.invalid")
        said = printed(line, postgres)
        assert said == printed(line, "fleet.db"), line
        if line.startswith("penalty apply"):
            penalty = said["penalty_id"]
