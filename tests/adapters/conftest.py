import threading

import agents
import pytest
from langsmith import utils as langsmith

from adapters.scripted import ScriptedModel
from client.conftest import own_surroundings, site  # noqa: F401


@pytest.fixture(autouse=True)
def nothing_leaves_the_machine(monkeypatch):
    agents.set_trace_processors([])
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    langsmith.get_env_var.cache_clear()


@pytest.fixture
def model():
    with ScriptedModel() as model:
        threading.Thread(target=model.serve_forever, args=(0.005,)).start()
        yield model
        model.released.set()
        model.shutdown()
