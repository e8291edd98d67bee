import pytest

from mock_provider import MockProvider
from server.conftest import start_server  # noqa: F401


@pytest.fixture
def providers():
    with MockProvider() as east, MockProvider() as west:
        yield {"east": east, "west": west}


@pytest.fixture
def model_list(providers):
    params = {"model": "openai/gpt-4o-mini", "api_key": "none"}
    return [
        {"model_name": "chat", "litellm_params": {**params, "api_base": provider.url}, "model_info": {"id": name}}
        for name, provider in providers.items()
    ]
