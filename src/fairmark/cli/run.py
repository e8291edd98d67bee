"""Run one command, and turn however it ends into an exit status."""

import io
import os
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from fairmark.cli import app, output
from fairmark.errors import FairmarkError

DONE, FAILED, MISUSED = 0, 1, 2
# What a shell reports for a process ended by SIGINT and by SIGPIPE.
INTERRUPTED, PIPE_CLOSED = 130, 141


def run(arguments: Sequence[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # not every terminal can spell every name
    try:
        status: int = app.build()(arguments, print_error=False, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        error.verbose = False
        output.error(f"{error} See `{' '.join(['fairmark', *(error.command_chain or ()), '--help'])}`.")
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
        output.error(f"{error.filename or 'standard output'}: {error.strerror or error}.")
        if error.filename is None:
            _abandon_output()
        return FAILED
    return status


def _abandon_output() -> None:
    """Python flushes standard output as it exits, which would fail again, this time with a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
