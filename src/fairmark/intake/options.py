"""What a person can say about their files when Fairmark cannot tell, or tells wrongly."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from fairmark.errors import InputError, shown
from fairmark.model.inputs import Report
from fairmark.model.parsing import parse_value
from fairmark.model.terms import Outcome

DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal["point", "comma"]

FIELDS = (*Report.__struct_fields__, "time_of_day")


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
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"--encoding cannot be {shown(self.encoding)}", "Give a text encoding, such as utf-8 or cp1252."
                ) from None
