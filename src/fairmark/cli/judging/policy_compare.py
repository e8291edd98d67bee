"""`fairmark policy compare`: who would be treated differently under another policy."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from fairmark.audit import Comparison, NamedPolicy, compare_on_history, compare_on_log, phrases
from fairmark.audit.auditing import Watch
from fairmark.cli.shared import output
from fairmark.cli.shared.files import FILE_FLAGS, FileFlags, Files, progress_bar, read_files, tracked
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import TARGET, Json, Target
from fairmark.model.inputs import Report
from fairmark.model.spelling import spoken
from fairmark.policy_files import load_policy


def compare(
    policy: str,
    files: Files | None = None,
    /,
    *,
    against: str | None = None,
    flags: FileFlags = FILE_FLAGS,
    target: Target = TARGET,
    json: Json = False,
) -> None:
    """Show who would be treated differently under a policy, on the store's history or on files.

    It changes nothing.

    Example: fairmark policy compare classic

    Args:
        policy: A TOML file, or a preset: default or classic.
        against: The policy to compare with. By default the store's, or for files the default preset.
    """
    tried, other = named_policy(policy), named_policy(against or "default")
    if files:
        now = datetime.now(UTC)
        with read_files(files, flags, now=now, derive_ids=False) as history:
            comparison = compare_on_history(history, tried, other, now=now, watch=watcher(history.rows))
    else:
        with open_fleet(target) as fleet:
            present = NamedPolicy("the store's policy", fleet.settings().policy)
            comparison = compare_on_log(fleet, tried, other if against else present)
    if json:
        output.json(comparison)
    else:
        show_comparison(comparison)


def named_policy(source: str) -> NamedPolicy:
    return NamedPolicy(source, load_policy(source))


def watcher(rows: int) -> Watch:
    def watch(reports: Iterable[Report]) -> Iterator[Report]:
        with progress_bar("Judging") as advance:
            yield from tracked(reports, rows, advance)

    return watch


def show_comparison(comparison: Comparison, *, most: int | None = None) -> None:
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
