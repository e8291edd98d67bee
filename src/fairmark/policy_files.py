"""Policies as TOML documents."""

import codecs
import re
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from fairmark import limits
from fairmark.errors import InputError, shown
from fairmark.model.policy import Policy
from fairmark.model.presets import PRESETS, policy_from

PolicySource = Policy | Mapping[str, Any] | str | PathLike[str]

# The time that tomllib takes over a dotted key grows with the square of its parts.
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{limits.NESTING_DEPTH}}}"""
)


def load_policy(source: PolicySource) -> Policy:
    """A policy from a preset's name, the path of a TOML file, or the same document as a mapping."""
    if isinstance(source, Policy):
        source = msgspec.to_builtins(source)  # building a struct checks no range
    if isinstance(source, Mapping):
        return policy_from(source)
    if not isinstance(source, str | PathLike):
        raise InputError(f"policy cannot be {shown(source)}", "Give a preset's name, a TOML file's path or a mapping.")
    if isinstance(source, str) and source in PRESETS:
        return policy_from({"preset": source})
    try:
        with Path(source).open("rb") as file:
            data = file.read(limits.LINE_BYTES + 1)
    except (OSError, ValueError) as error:
        remedy = f"Give the path of a TOML file, or a preset: {', '.join(PRESETS)}."
        cause = getattr(error, "strerror", None) or "it is not a usable path"
        raise InputError(cause, remedy, place=f"policy {shown(str(source))}") from None
    return policy_from_toml(data, place=str(source))


def policy_from_toml(data: bytes, *, place: str = "policy") -> Policy:
    if len(data) > limits.LINE_BYTES:
        raise InputError("it is over the limit of 1 MB", "Check that this is the policy file.", place=place)
    if not data.strip():
        # A failed export leaves this, and reading it as the defaults would silently drop every setting.
        raise InputError("it is empty", 'For the defaults, write: preset = "default"', place=place)
    try:
        text = _decoded(data).replace("\r\n", "\n").replace("\r", "\n")
        if _DEEP_KEY.search(text):
            raise _too_deep(place)
        return policy_from(tomllib.loads(text), place=place)
    except RecursionError:
        raise _too_deep(place) from None
    except ValueError as error:
        remedy = "Mend that line; `fairmark policy show` prints a valid document."
        raise InputError(f"it is not valid TOML ({error})", remedy, place=place) from None


def to_toml(policy: Policy) -> str:
    return tomli_w.dumps(msgspec.to_builtins(policy))


def _too_deep(place: str) -> InputError:
    cause = f"it nests deeper than the limit of {limits.NESTING_DEPTH}"
    return InputError(cause, "Check that this is the policy file.", place=place)


def _decoded(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252")
