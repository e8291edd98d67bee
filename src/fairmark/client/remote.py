"""The calls of `Fleet`, made on a server. Each is one request, and raises if that fails."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from fairmark import limits
from fairmark.batches import each_of, one_batch
from fairmark.calls import CALLS, LOCAL_ONLY
from fairmark.client import encoding
from fairmark.client.connection import Connection
from fairmark.client.results import CALL_SHAPES, RESULT_SHAPES, shaped
from fairmark.errors import FairmarkError, InputError, shown
from fairmark.watch import Watching

if TYPE_CHECKING:
    # Type checkers and editors see the library's own signatures, so there is no second set to keep in step.
    from fairmark.fleet import Fleet as Calls
else:
    Calls = Watching

# These read or rewrite much of the log, and no agent waits on them.
_SLOW_CALLS = frozenset({"compare", "export_history", "forget", "import_history", "log", "prune", "redact", "verify"})
_SLOW_SECONDS = 60.0


class Remote(Calls):
    def __init__(self, url: str, *, token: str | None, timeout: float) -> None:
        self._connection = Connection(url, token, timeout)

    @property
    def is_new(self) -> bool:
        return False

    def close(self) -> None:
        """Close the idle connections."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._connection.url!r})"

    def _call(self, name: str, arguments: dict[str, Any]) -> Any:
        if name == "export_history":
            lines = self._connection.lines(encoding.to_path(CALLS[name], arguments), _SLOW_SECONDS)
            return (self._result(name, line) for line in lines)
        if name == "import_history":
            return self._result(name, self._import(each_of("reports", arguments.get("reports"))))
        return self._result(name, self._ask(name, arguments))

    def _ask(self, name: str, arguments: Mapping[str, Any]) -> Any:
        call = CALLS[name]
        body: object = {field: value for field, value in arguments.items() if field not in call.in_path}
        if name == "record_many":
            body = one_batch(arguments.get("outcomes"))
        path, patience = encoding.to_path(call, arguments), _SLOW_SECONDS if name in _SLOW_CALLS else 0
        return self._connection.request(call.method, path, encoding.to_body(body) if call.has_body else None, patience)

    def _result(self, name: str, reply: Any) -> Any:
        return shaped(reply, CALL_SHAPES[name]["result"])

    def _import(self, reports: Iterable[object]) -> dict[str, int]:
        total = {"recorded": 0, "duplicates": 0}
        for part in _parts(reports):
            try:
                imported = self._ask("import_history", {"reports": part})
            except FairmarkError as error:
                if done := sum(total.values()):
                    error.remedy += f" The first {done:,} are stored, and those with an id will count once."
                raise
            total = {name: count + imported[name] for name, count in total.items()}
        return total

    def _check_watch(self, agent: str, fields: Mapping[str, Any]) -> None:
        known = RESULT_SHAPES["inputs.Report"]["omitted"]
        if unknown := sorted(fields.keys() - {*known, "actor"}):
            raise InputError(f"{shown(unknown[0])} is not a known field", f"The fields are: {', '.join(known)}.")


def _parts(reports: Iterable[object]) -> Iterator[list[object]]:
    """As few as keep within a request's limits."""
    part: list[object] = []
    size = 0
    for report in reports:
        more = len(encoding.to_body(report)) + 1
        if len(part) == limits.BATCH_ITEMS or (part and size + more > 0.99 * limits.REQUEST_BYTES):
            yield part
            part, size = [], 0
        part.append(report)
        size += more
    yield part


def _served(name: str) -> Callable[..., Any]:
    def call(self: Remote, /, *values: Any, actor: object = None, **named: Any) -> Any:
        positional = CALL_SHAPES[name]["positional"]
        if len(values) > len(positional) or named.keys() & positional[: len(values)]:
            raise TypeError(f"{name}() takes by position only these, and each once: {', '.join(positional) or 'none'}")
        return self._call(name, dict(zip(positional, values, strict=False)) | named)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = f"`Fleet.{name}`, made on the server. The actor is the token's holder, whatever `actor` says."
    return call


def _not_served(name: str) -> Callable[..., Any]:
    def call(self: Remote, /, *values: Any, **named: Any) -> Any:
        raise InputError(f"{name} is not possible through a server: {LOCAL_ONLY[name]}", "Open the store itself.")

    return call


for _name in (*CALLS, *LOCAL_ONLY):
    if not hasattr(Remote, _name):
        setattr(Remote, _name, _served(_name) if _name in CALLS else _not_served(_name))
