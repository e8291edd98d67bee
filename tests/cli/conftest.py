import json
import shlex
from typing import NamedTuple

import pytest

from fairmark.cli.run import run


class Printed(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FAIRMARK_STORE", raising=False)
    monkeypatch.setenv("LOGNAME", "on-call")
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture
def fairmark(capsys):
    """Runs a command line, followed by any words to take as they are, and checks its exit status."""

    def command(line, *words, status=0):
        ended = run([*shlex.split(line), *words])
        printed = Printed(*capsys.readouterr())
        assert ended == status, printed
        return printed

    return command
