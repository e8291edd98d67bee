"""Where a process leaves things for later ones."""

import os
from hashlib import sha256
from pathlib import Path


def state_folder(key: str) -> Path:
    """A folder of the user's own for each key. It may not exist yet."""
    state = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.local/state"
    # Path.expanduser raises for a user with no home, and a process that can keep nothing should still start.
    return Path(os.path.expanduser(state), "fairmark", digest(key)).absolute()  # noqa: PTH111


def digest(text: str) -> str:
    """Any text as part of a file's name."""
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
