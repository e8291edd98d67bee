"""LiteLLM's real proxy as a process, with OpenAI's client in front and Fairmark's server beside it."""

import os
import subprocess
import sys
from contextlib import suppress

import openai
import pytest
import yaml

from fairmark.client import Client
from mock_provider import ANSWER, MockProvider
from waiting import until

KEY = "sk-only-for-this-test-0123456789"
# What the `litellm` command runs, without the collector, which takes seconds of its start.
LITELLM = "import gc; gc.disable(); from litellm import run_server; run_server()"


@pytest.fixture
def proxy(tmp_path, model_list, start_server):
    server = start_server()
    config = {
        "model_list": model_list,
        "litellm_settings": {"callbacks": "fairmark.adapters.litellm.proxy.plugin", "telemetry": False},
    }
    (tmp_path / "litellm.yaml").write_text(yaml.safe_dump(config))
    with MockProvider() as spare:
        pass
    flags = f"--config litellm.yaml --host 127.0.0.1 --port {spare.port}".split()
    env = {"FAIRMARK_STORE": server.url, "FAIRMARK_TOKEN": server.token("reporter"), "LITELLM_MASTER_KEY": KEY}
    env |= {"XDG_STATE_HOME": str(tmp_path)}
    process = subprocess.Popen([sys.executable, "-c", LITELLM, *flags], cwd=tmp_path, env=os.environ | env)
    client = openai.OpenAI(base_url=spare.url, api_key=KEY, max_retries=0)

    def is_up():
        assert process.poll() is None
        with suppress(openai.APIConnectionError):
            return client.models.list()

    try:
        until(is_up, 180)
        with Client(server.url, token=server.token("operator"), spool=False, timeout=30) as fleet:
            yield client, fleet
    finally:
        process.kill()
        process.wait()


def test_the_proxy_routes_records_and_keeps_no_prompt(proxy, providers, tmp_path):
    client, fleet = proxy

    def ask(stream):
        messages = [{"role": "user", "content": "A private question"}]
        raw = client.chat.completions.with_raw_response.create(model="chat", messages=messages, stream=stream)
        reply = raw.parse()
        said = [part.choices[0].delta.content or "" for part in reply] if stream else [reply.choices[0].message.content]
        assert "".join(said) == ANSWER
        id = raw.headers["x-litellm-call-id"]
        [report] = until(lambda: [report for report in fleet.export_history() if report.id == id], 20)
        assert report.agent == raw.headers["x-litellm-model-id"] and report.cost_usd > 0
        return report

    for stream in (False, True):
        report = ask(stream)
        assert fleet.grade(report.id, "success").agent == report.agent

    providers[report.agent].fail(503, "Could not answer: A private question")
    [other] = providers.keys() - {report.agent}
    fleet.record_many({"agent": report.agent, "outcome": "success", "task_type": "chat"} for _ in range(30))
    fleet.record_many({"agent": other, "outcome": each, "task_type": "chat"} for each in ("success", "failure"))
    assert {ask(stream).agent for stream in (False, True) * 4} == {other}
    assert {each.agent for each in fleet.export_history() if each.outcome == "system_error"} == {report.agent}
    assert not fleet.penalties()

    stored = b"".join(path.read_bytes() for path in tmp_path.glob("served.db*"))
    assert b"chat" in stored and b"private question" not in stored and ANSWER.encode() not in stored
    assert not any("fairmark" in str(request) for provider in providers.values() for request in provider.requests)
