"""The numbered SQL migrations. A store's format version is the number of the last one applied to it."""

from importlib.resources import files

from fairmark.errors import StoreError


def migrations(dialect: str) -> list[str]:
    scripts = (files("fairmark.store") / "migrations" / dialect).iterdir()
    return [script.read_text("utf-8") for script in sorted(scripts, key=lambda script: script.name)]


def check_version(name: str, found: int, known: int) -> None:
    if found > known:
        raise StoreError(
            f"its format is version {found}, and this Fairmark knows only up to {known}",
            "Upgrade Fairmark. The store was left untouched.",
            place=name,
        )
