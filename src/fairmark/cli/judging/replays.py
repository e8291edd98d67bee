"""What the commands that replay a history under a policy share."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from fairmark.audit import NamedPolicy, PolicyComparison, phrases
from fairmark.audit.auditing import Watch
from fairmark.cli.shared import output
from fairmark.cli.shared.files import progress_bar, tracked
from fairmark.model.inputs import Report
from fairmark.model.spelling import spoken
from fairmark.policy_files import load_policy

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """A replay leaves next to no cycles, so the collector would walk the fleet again and again for nothing."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def named_policy(source: str) -> NamedPolicy:
    return NamedPolicy(source, load_policy(source))


def watcher(rows: int) -> Watch:
    def watch(reports: Iterable[Report]) -> Iterator[Report]:
        with progress_bar("Judging") as advance:
            yield from tracked(reports, rows, advance)

    return watch


def show_comparison(comparison: PolicyComparison, *, most: int | None = None) -> None:
    output.say(comparison.summary)
    shown = comparison.differences[:most]
    width = max(len(comparison.policy), len(comparison.against))
    for difference in shown:
        output.say()
        output.say(f"{difference.agent}: {spoken(difference.verdict)}", "bold")
        for name, treated in ((comparison.policy, difference.policy), (comparison.against, difference.against)):
            output.say(f"{name:{width}}  {phrases.treatment(treated)}", indent=2)
    if more := len(comparison.differences) - len(shown):
        output.say(f"And {more:,} more; --html and --json give the rest.", "dim")
