"""The skill matrix and error ledger that Canavar keeps, read and written."""

from fairmark.intake.canavar.files import is_canavar
from fairmark.intake.canavar.reading import Canavar, read_canavar
from fairmark.intake.canavar.writing import write_canavar

__all__ = ["Canavar", "is_canavar", "read_canavar", "write_canavar"]
