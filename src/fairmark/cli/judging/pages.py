"""`--html`: where a report is written."""

from collections.abc import Iterable
from pathlib import Path

from fairmark.errors import InputError


def write_page(path: Path, page: str) -> None:
    try:
        path.write_text(page, encoding="utf-8", newline="\n")
    except OSError as error:
        cause = f"the report could not be written ({error.strerror})"
        raise InputError(cause, "Give a path where you may write, with room.", place=str(path)) from None


def check_destination(path: Path, inputs: Iterable[str]) -> None:
    """Before the work, which may be long."""
    try:
        unusable = path.is_dir() or not path.parent.is_dir()
        taken = path.exists() and any(Path(given).exists() and path.samefile(given) for given in inputs)
    except OSError:
        unusable, taken = True, False
    if unusable or taken:
        cause = "the report would overwrite its own input" if taken else "this is not a file in a folder that exists"
        raise InputError(cause, "Give another path, such as report.html.", place=f"--html {path}")
