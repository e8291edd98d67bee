"""The server's log, on standard error: lines for people, or JSON lines for machines."""

import json
import logging
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime

from fairmark.addresses import without_passwords

# Nothing logs these on purpose. This catches one that a caller put where it does not belong, or that an error quotes.
_SECRETS = re.compile(r"fm_[\w-]{40,}|whsec_[\w+/=]+")


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), _hidden(record.getMessage().rstrip())
        fields = {k: _hidden(v) if isinstance(v, str) else v for k, v in getattr(record, "fields", {}).items()}
        trace = _hidden(self.formatException(record.exc_info)) if record.exc_info else None
        if self._as_json:
            line = {"at": at, "level": level, "logger": record.name, "message": message, **fields}
            return json.dumps(line | {"trace": trace} if trace else line)
        printable = message if message.isprintable() else json.dumps(message)
        text = " ".join([at, level, printable, *(f"{name}={json.dumps(value)}" for name, value in fields.items())])
        return f"{text}\n{trace}" if trace else text


class Occasional:
    """Logs a problem that comes again and again only once in every `quiet_s`."""

    def __init__(self, log: Callable[..., None], message: str, quiet_s: float) -> None:
        self._log, self._message, self._quiet_s = log, message, quiet_s
        self._quiet_until: dict[str, float] = {}

    def report(self, error: Exception, problem: str = "") -> None:
        if time.monotonic() >= self._quiet_until.get(problem, 0):
            self._quiet_until[problem] = time.monotonic() + self._quiet_s
            self._log(self._message, error)


def configure(*, as_json: bool) -> None:
    """A record's `extra={"fields": {...}}` become its named values."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=as_json))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("fairmark").setLevel(logging.INFO)


def _hidden(text: str) -> str:
    return _SECRETS.sub("[hidden]", without_passwords(text))
