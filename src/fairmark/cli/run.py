"""Run one command, and turn however it ends into an exit status."""

import io
import os
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError, ValidationError

from fairmark.cli import app
from fairmark.cli.shared import output
from fairmark.cli.shared.status import FAILED, INTERRUPTED, MISUSED, PIPE_CLOSED
from fairmark.errors import FairmarkError


def run(arguments: Sequence[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # not every terminal can spell every name
    try:
        status: int = app.build(arguments)(arguments, print_error=False, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        error.verbose = False
        output.error(error.exception_message if isinstance(error, ValidationError) else str(error))
        output.notice(f"See `{' '.join(['fairmark', *(error.command_chain or ()), '--help'])}`.")
        return MISUSED
    except FairmarkError as error:
        output.error(str(error))
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _abandon_output()
        return PIPE_CLOSED
    except OSError as error:
        output.error(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
        _abandon_output()
        return FAILED
    return status


def _abandon_output() -> None:
    """Python flushes standard output as it exits. If that is what failed, it would fail again, and noisily."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
