"""Which run each span of a trace belongs to. The spans come in any order, and their parents may be missing or loop."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from fairmark import limits
from fairmark.otlp.sightings import AGENTS_OWN, Sighting


class Lineage:
    """A run is known by its outermost span, its head. Spans just inside that, under the same name, are its echoes."""

    def __init__(self, spans: Mapping[str, Sighting]) -> None:
        self._spans = spans
        self._parents = {key: span.parent for key, span in spans.items()} | _adoptions(spans)
        self._owners: dict[str, str] = {}
        self.heads: list[str] = []
        self.members = defaultdict[str, list[Sighting]](list)  # of each head, without itself and its delegates' spans
        self.delegates = defaultdict[str, list[Sighting]](list)
        for key in sorted(spans, key=lambda key: spans[key].end_ns):
            if (owner := self.owner(key)) != key:
                self.members[owner].append(spans[key])
            elif spans[key].role in AGENTS_OWN:
                self.heads.append(key)
                if (parent := self._parents[key]) and (caller := self.owner(parent)) != key:
                    self.delegates[caller].append(spans[key])

    def owner(self, key: str) -> str:
        """The head of the span's run. Failing that, as far up as can be told: a root, or a span that has not come."""
        path: dict[str, None] = {}
        while key not in self._owners and key not in path and (parent := self._step_up(key)):
            path[key] = None
            key = parent
        owner = self._owners.get(key, key)
        self._owners.update(dict.fromkeys(path, owner))
        return owner

    def evaluated(self, key: str) -> str:
        """As `owner`, except that a step around runs stands for the one that gave its answer, after any others."""
        if inside := self._inside.get(key):
            *others, last = (self._spans[head] for head in inside)
            if not others or last.end_ns - round((last.duration_s or 0) * 1e9) >= others[-1].end_ns:
                return inside[-1]
        return self.owner(key)

    @cached_property
    def _inside(self) -> dict[str, list[str]]:
        """For each step, the heads that only steps part from it, in the order that they ended."""
        inside = defaultdict[str, list[str]](list)
        for head in self.heads:
            key = self._parents[head] or ""
            for _ in range(limits.NESTING_DEPTH):
                if key not in self._spans or self._spans[key].role != "step":
                    break
                inside[key].append(head)
                key = self._parents[key] or ""
        return inside

    def _step_up(self, key: str) -> str | None:
        span, parent = self._spans.get(key), self._parents.get(key)
        if span is None or parent is None:
            return None
        if span.role not in AGENTS_OWN:
            return parent
        outer = self._spans.get(parent)
        is_echo = outer and outer.role in AGENTS_OWN and (outer.name == span.name or _wraps(outer, span))
        return parent if is_echo else None


def _wraps(outer: Sighting, inner: Sighting) -> bool:
    """A graph's body has another name if the caller named the run."""
    return inner.role == "body" and inner.is_graph and outer.is_graph


def _adoptions(spans: Mapping[str, Sighting]) -> dict[str, str]:
    """OpenLLMetry puts the steps of a nested graph under a task beside its run, which has the same name."""
    graphs = defaultdict[tuple[str | None, str | None], list[str]](list)
    adopted = {}
    for key in sorted(spans, key=lambda key: (-spans[key].end_ns, spans[key].role != "run")):
        span = spans[key]
        if span.role == "run" and span.is_graph:
            graphs[span.parent, span.name].append(key)
        elif span.role == "step" and (beside := graphs.get((span.parent, span.name))):
            adopted[key] = beside.pop()
    return adopted
