"""A plug-in that spares the suite the costs of being one large process, with every framework loaded."""

import gc
import os
import shutil
from pathlib import Path

import pytest

MEMORY, ROOM_BYTES = Path("/dev/shm"), 4 * 2**30


def pytest_configure():
    # Every commit waits for the disk, and only a power cut could tell whether it got there.
    if os.access(MEMORY, os.W_OK) and shutil.disk_usage(MEMORY).free > ROOM_BYTES:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The frameworks make a million objects that last, and each full collection would walk them for a second."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()
