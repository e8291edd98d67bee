"""What a person can say about their files when Fairmark cannot tell, or tells wrongly."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from fairmark.errors import InputError, shown
from fairmark.model.inputs import Report
from fairmark.model.parsing import parse_value
from fairmark.model.terms import Name, Outcome

DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal["point", "comma"]
DurationUnit = Literal["s", "ms", "us", "ns", "min"]

FIELDS = (*(name for name in Report.__struct_fields__ if name != "error_signs"), "time_of_day", "started", "error")
SECONDS_IN: Mapping[str, float] = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60}


class AmbiguityError(InputError):
    """The file can be read in two ways. No row is at fault, so `--skip-bad` does not pass over it."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """Error messages name these by their flags."""

    columns: Mapping[str, str] = field(default_factory=dict)  # --column field=Header; no header leaves the field out
    outcomes: Mapping[str, str] = field(default_factory=dict)  # --outcome word=outcome
    date_order: DateOrder | None = None  # --date-order
    decimal: DecimalMark | None = None  # --decimal
    encoding: str | None = None  # --encoding
    sheet: str | None = None  # --sheet: a workbook's sheet, or the key of a list in a JSON object
    skip_bad: bool = False  # --skip-bad
    derive_ids: bool = True
    agent: str | None = None  # --agent: whose every row is
    scorer: str | None = None  # --scorer
    scale: tuple[float, float] | None = None  # --scale: the lowest and the highest score
    pass_mark: float | None = None  # --pass-mark, on that scale
    duration_unit: DurationUnit | None = None  # --duration-unit

    @property
    def share_to_pass(self) -> float | None:
        low, high = self.scale or (0, 1)
        return None if self.pass_mark is None else (self.pass_mark - low) / (high - low)

    def __post_init__(self) -> None:
        for name, header in self.columns.items():
            if name not in FIELDS:
                raise InputError(f"--column names no field {shown(name)}", f"The fields are: {', '.join(FIELDS)}.")
            if not header and name in ("agent", "outcome"):
                raise InputError(f"{name} cannot be left out", f"Name its column: --column {name}=HEADER.")
        for word, outcome in self.outcomes.items():
            parse_value(Outcome, f"--outcome for {shown(word)}", outcome)
        parse_value(DateOrder | None, "--date-order", self.date_order)
        parse_value(DecimalMark | None, "--decimal", self.decimal)
        parse_value(DurationUnit | None, "--duration-unit", self.duration_unit)
        parse_value(Name | None, "--agent", self.agent)
        low, high = self.scale or (0, 1)
        if not -1e12 < low < high < 1e12:
            raise InputError("--scale does not rise", "Give the lowest and the highest score, as in --scale 1-5.")
        if self.pass_mark is not None and not low <= self.pass_mark <= high:
            cause = f"--pass-mark {self.pass_mark:g} is outside the scale of {low:g} to {high:g}"
            raise InputError(cause, "Give a mark on the scale, or the scale with --scale.")
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"--encoding cannot be {shown(self.encoding)}", "Give a text encoding, such as utf-8 or cp1252."
                ) from None


class SecondLook(Options):
    """The same options, once no row has been found with the usual names. A header may then have any."""
