from datetime import UTC, datetime
from itertools import count

import pytest

from fairmark.errors import InputError
from fairmark.intake import Options, read_history


@pytest.fixture
def now():
    return datetime(2026, 6, 1, 12, tzinfo=UTC)


@pytest.fixture
def opened(tmp_path, now):
    """Open the history of files with these contents. They have no telling suffix, since none should be needed."""
    numbers = count(1)

    def open_history(*contents, progress=None, **options):
        paths = [tmp_path / f"log{next(numbers)}" for _ in contents]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_history(paths, Options(**options), now=now, progress=progress)

    return open_history


@pytest.fixture
def read(opened):
    def read_reports(*contents, **options):
        with opened(*contents, **options) as history:
            return list(history)

    return read_reports


@pytest.fixture
def refusal(read):
    def message(*contents, **options):
        with pytest.raises(InputError) as caught:
            read(*contents, **options)
        return str(caught.value)

    return message
