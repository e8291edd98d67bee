"""`--fail-on`: the exit status that tells CI of a regression."""

from fairmark.cli.shared import output, status


def broken_run(tasks: int, *, system_errors: int, ungraded: int, cancelled: int, missing: int = 0) -> list[str]:
    """Why a run says too little to pass, if it does."""
    lost = {"system errors": system_errors, "ungraded": ungraded, "cancelled": cancelled, "missing": missing}
    if 2 * sum(lost.values()) <= tasks + missing:
        return []
    counts = ", ".join(f"{label}: {count:,}" for label, count in lost.items() if count)
    return [f"most of the run's {tasks + missing:,} tasks have no verdict ({counts})"]


def gate(reasons: list[str]) -> int:
    for reason in reasons:
        output.notice(f"The gate fails: {reason}.")
    return status.GATE_FAILED if reasons else status.DONE
