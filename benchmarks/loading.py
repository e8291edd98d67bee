"""Starting real servers, and loading them with wrk."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

CONNECTIONS = 64

_MILLISECONDS = {"us": 0.001, "ms": 1, "s": 1000}

# 100 agents on 3 task types, failing 1 task in 20. Every outcome has an id of its own, so each is checked and stored.
_OUTCOMES = """
local sent, round, headers = 0
function init(args)
  round, headers = args[1], {["Authorization"] = "Bearer " .. args[2], ["Content-Type"] = "application/json"}
  math.randomseed(tonumber(round))
end
function request()
  sent = sent + 1
  local body = string.format(
    '{"id":"%s-%d","agent":"agent-%d","task_type":"type-%d","outcome":"%s"}',
    round, sent, math.random(100), math.random(3), math.random(20) == 1 and "failure" or "success")
  return wrk.format("POST", nil, headers, body)
end
"""


class Load(NamedTuple):
    answered: int
    rate: float
    p50_ms: float
    p99_ms: float


def need_wrk() -> None:
    if not shutil.which("wrk"):
        sys.exit("This benchmark needs wrk: apt install wrk, or brew install wrk.")


@contextmanager
def served(store: str, *flags: str) -> Iterator[str]:
    """The URL of a warm server, which ends by SIGKILL."""
    command = [sys.executable, "-m", "fairmark", "serve", "--store", store, "--host", "127.0.0.1", "--port", "0"]
    with NamedTemporaryFile() as log, subprocess.Popen([*command, *flags], stderr=log) as server:
        try:
            while not (found := re.search(r"http://[\d.:]+", said := Path(log.name).read_text())):
                with suppress(subprocess.TimeoutExpired):
                    server.wait(0.1)
                    sys.exit(f"The server did not start:\n{said}")
            load(1, CONNECTIONS, f"{found[0]}/healthz")
            yield found[0]
        finally:
            server.kill()


def send_outcomes(url: str, token: str, *, run: int, seconds: int, connections: int = CONNECTIONS) -> Load:
    """One outcome a request. Each `run` has ids of its own."""
    with NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(_OUTCOMES)
        script.flush()
        return load(seconds, connections, "-s", script.name, f"{url}/v1/outcomes", "--", str(run), token)


def load(seconds: int, connections: int, *arguments: str) -> Load:
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--latency", "--timeout", "30s", *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found = re.search(r"(\d+) requests in.*Requests/sec: +([\d.]+)", report, re.DOTALL)
    if not found or "Non-2xx" in report or "Socket errors" in report:
        sys.exit(f"Some requests failed:\n{report}")
    latencies = re.findall(r"^ +(?:50|99)% +([\d.]+)(\w+)", report, re.MULTILINE)
    return Load(int(found[1]), float(found[2]), *(float(value) * _MILLISECONDS[unit] for value, unit in latencies))
