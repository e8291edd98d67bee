"""`fairmark dead-letters`: the messages from the broker that Fairmark could not take."""

import asyncio
from typing import Annotated

from cyclopts import App, Parameter, validators

from fairmark.cli.shared import output
from fairmark.cli.shared.options import Flag, Json
from fairmark.errors import InputError, MissingExtraError, NotFoundError, shown

app = App(
    name="dead-letters",
    help="List, replay or drop the broker's bad messages.\n\nExample: fairmark dead-letters list --broker amqp://mq/",
)

BrokerUrl = Annotated[str, Parameter(help="The URL of RabbitMQ's virtual host.", env_var="FAIRMARK_BROKER")]
Every = Annotated[Flag, Parameter(name="--all", help="Every message that is there now.")]


@app.command(name="list")
def list_(
    *,
    broker: BrokerUrl,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=10_000))] = 100,
    json: Json = False,
) -> None:
    """List the oldest dead letters, each with its reason. They stay in the queue.

    Example: fairmark dead-letters list --broker amqp://mq/

    Args:
        limit: How many to show.
    """
    _check_installed()
    from fairmark.broker import dead_letters, link

    page = asyncio.run(dead_letters.peek(link.Address(broker), limit))
    rows = ((letter.id, letter.queue, f"{letter.bytes:,}", letter.reason) for letter in page.dead_letters)
    output.listing(page, ("Id", "From", ">Bytes", "Reason"), rows, empty="There are no dead letters.", as_json=json)
    if page.total > len(page.dead_letters) > 0 and not json:
        output.notice(f"These are the oldest of {page.total:,}.")


@app.command
def replay(*ids: str, broker: BrokerUrl, every: Every = False, json: Json = False) -> None:
    """Put dead letters back in their queues, once the cause is mended. Those that are still bad return.

    Example: fairmark dead-letters replay --all --broker amqp://mq/

    Args:
        ids: The messages to replay.
    """
    _take_out("replayed", ids, broker, every=every, json=json)


@app.command
def drop(*ids: str, broker: BrokerUrl, every: Every = False, json: Json = False) -> None:
    """Delete dead letters for good.

    Example: fairmark dead-letters drop run-17 --broker amqp://mq/

    Args:
        ids: The messages to delete.
    """
    _take_out("dropped", ids, broker, every=every, json=json)


def _take_out(done: str, ids: tuple[str, ...], broker: str, *, every: bool, json: bool) -> None:
    if every == bool(ids):
        raise InputError("it is not clear which messages are meant", "Give either their ids or --all.")
    _check_installed()
    from fairmark.broker import dead_letters, link

    found = asyncio.run(dead_letters.take_out(link.Address(broker), set(ids) or None, replay=done == "replayed"))
    output.answer({done: found}, f"{done.capitalize()} {len(found):,}.", as_json=json)
    if missing := sorted(set(ids) - set(found)):
        raise NotFoundError(f"no dead letter {shown(missing[0])} could be {done}", "See `fairmark dead-letters list`.")


def _check_installed() -> None:
    try:
        import fairmark.broker.dead_letters  # noqa: F401
    except ModuleNotFoundError as error:
        raise MissingExtraError("The broker", "rabbitmq") from error
