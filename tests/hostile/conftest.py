import pytest
from aiormq.abc import DeliveredMessage
from pamqp.commands import Basic
from pamqp.header import ContentHeader


@pytest.fixture
def message():
    """A body as the broker's library delivers it."""

    def delivered(body, encoding=None):
        header = ContentHeader(properties=Basic.Properties(content_encoding=encoding))
        return DeliveredMessage(Basic.Deliver(), header, body, None)

    return delivered
