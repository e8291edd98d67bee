"""`serve`: the API and the dashboard."""

import shlex
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from fairmark.cli.shared.options import TARGET, Flag, Target
from fairmark.errors import InputError, MissingExtraError, shown

if TYPE_CHECKING:
    from fairmark import Fleet
    from fairmark.broker.part import Broker

Port = Annotated[int, Parameter(env_var="FAIRMARK_PORT", validator=validators.Number(gte=0, lte=65535))]
Rate = Annotated[int | None, Parameter(env_var="FAIRMARK_RATE_LIMIT", validator=validators.Number(gte=0))]


def serve(
    *,
    host: Annotated[str, Parameter(env_var="FAIRMARK_HOST")] = "127.0.0.1",
    port: Port = 8470,
    broker: Annotated[str | None, Parameter(env_var="FAIRMARK_BROKER")] = None,
    rate_limit: Rate = None,
    trace_url: Annotated[str | None, Parameter(env_var="FAIRMARK_TRACE_URL")] = None,
    log_json: Flag = False,
    access_log: Flag = False,
    target: Target = TARGET,
) -> None:
    """Serve a fleet over HTTP, until it is told to stop.

    Callers need a token: see `fairmark token create`. The API is described at /docs.

    Example: fairmark serve --port 8470

    Args:
        host: The address to listen on. 0.0.0.0 opens it to other machines: put TLS in front.
        port: The port to listen on. 0 takes a free one.
        broker: The amqp:// URL of a RabbitMQ virtual host, to take outcomes and appeals from and publish to.
        rate_limit: Requests a second for each token, or 0 for no limit. By default, it depends on the role.
        trace_url: Where the dashboard links a task's trace, such as https://traces.example.com/trace/{trace_id}.
        log_json: Write the log as JSON lines.
        access_log: Log every request.
    """
    try:
        from fairmark.server import logs, running
        from fairmark.server.app import create_app
        from fairmark.server.rates import Rates
        from fairmark.server.service import logger
    except ModuleNotFoundError as error:
        raise MissingExtraError("The server", "server") from error
    from fairmark import Fleet

    if target.is_served or target.store == ":memory:":
        raise InputError("serve needs a store that `fairmark token create` can open too", "Give --store a file.")
    if trace_url and not (trace_url.startswith(("http://", "https://")) and "{trace_id}" in trace_url):
        raise InputError(f"--trace-url cannot be {shown(trace_url)}", "Give an http(s) address with {trace_id} in it.")
    broker_for = _broker_at(broker) if broker else None
    logs.configure(as_json=log_json)
    # The port comes first, so that a start that fails leaves no new store behind.
    with running.listen(host, port) as listener, Fleet(target.store, fleet=target.fleet) as fleet:
        if fleet.is_new:
            logger.info("Created %s in enforce mode.", target)
        parts = [broker_for(fleet).routes] if broker_for else []
        app, url = (
            create_app(fleet, parts=parts, rates=Rates(rate_limit), trace_url=trace_url),
            running.url_of(listener),
        )
        logger.info("Serving %s at %s (the API is described at /docs)", target, url)
        if not running.is_loopback(listener):
            logger.warning("Other machines can connect, and tokens travel in the clear. Put TLS in front.")
        if not any(token.role == "operator" and not token.has_expired(datetime.now(UTC)) for token in fleet.tokens()):
            logger.info("No operator can sign in yet. Make a token with: %s", _first_token_command(target))
            logger.info("Then paste it at %s/ or send it as `Authorization: Bearer TOKEN`.", url)
        running.run(app, listener, access_log=access_log)
    logger.info("Stopped.")


def _broker_at(url: str) -> "Callable[[Fleet], Broker]":
    try:
        from fairmark.broker.link import Address
        from fairmark.broker.part import Broker
    except ModuleNotFoundError as error:
        raise MissingExtraError("The broker", "rabbitmq") from error
    return partial(Broker, address=Address(url))


def _first_token_command(target: Target) -> str:
    store = target.store if target.store == target.shown_store else "THE_SAME_URL"  # which holds a password
    command = ["fairmark", "token", "create", "--role", "operator", "--name", "admin", "--store", store]
    return shlex.join(command if target.fleet == Target.fleet else [*command, "--fleet", target.fleet])
