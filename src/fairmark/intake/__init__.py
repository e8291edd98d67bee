"""Files of outcomes as people save them: read into checked reports in replay order, and written back out."""

from fairmark.intake.export import ExportFormat, write_reports
from fairmark.intake.history import History, read_history
from fairmark.intake.options import Options
from fairmark.intake.reading import FileSummary, Skipped

__all__ = ["ExportFormat", "FileSummary", "History", "Options", "Skipped", "read_history", "write_reports"]
