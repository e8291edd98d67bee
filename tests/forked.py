"""A `fairmark` command as a process of its own, forked from one that has done nothing but its imports.

Importing is most of what it costs to start a server.
"""

import multiprocessing
import os
import sys

from fairmark.__main__ import main

_FORKS = multiprocessing.get_context("forkserver")
# Each child imports its parent's main module again, and with it pytest.
_FORKS.set_forkserver_preload(["pytest", "psycopg", "fairmark.cli.run", "fairmark.server.running"])


class Forked:
    """Like `subprocess.Popen`, with standard error added to the file `log`."""

    def __init__(self, arguments, log):
        self._process = _FORKS.Process(target=_run, args=(arguments, log, dict(os.environ)))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.poll()

    def kill(self):
        if self.poll() is None:
            self._process.kill()


def _run(arguments, log, environment):
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    sys.exit(main())
