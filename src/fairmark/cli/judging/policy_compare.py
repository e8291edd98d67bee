"""`fairmark policy compare`: who would be treated differently under another policy."""

from datetime import UTC, datetime

from fairmark.audit import NamedPolicy, compare_on_history
from fairmark.cli.judging.replays import named_policy, seldom_collecting, show_comparison, watcher
from fairmark.cli.shared import output
from fairmark.cli.shared.files import FILE_FLAGS, FileFlags, Files, read_files
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import TARGET, Json, Target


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
        with seldom_collecting(), read_files(files, flags, now=now, derive_ids=False) as history:
            comparison = compare_on_history(history, tried, other, now=now, watch=watcher(history.rows))
    else:
        from fairmark.audit.policy_replay import compare_on_log  # it loads the stores, which files do not need

        with open_fleet(target) as fleet:
            present = NamedPolicy("the store's policy", fleet.settings().policy)
            comparison = compare_on_log(fleet, tried, other if against else present)
    if json:
        output.json(comparison)
    else:
        show_comparison(comparison)
