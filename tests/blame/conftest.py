import os

import pytest

from adapters.conftest import nothing_leaves_the_machine  # noqa: F401
from client.conftest import own_surroundings, site  # noqa: F401
from mock_provider import MockProvider
from otlp.conftest import serve  # noqa: F401


@pytest.fixture(autouse=True)
def no_client_looks_further(monkeypatch):
    """For prices, or for credentials of whoever runs the tests."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")


@pytest.fixture(scope="module")
def provider():
    with MockProvider() as provider:
        yield provider
