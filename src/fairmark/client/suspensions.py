"""Which agents were suspended when the server last said. An empty file marks each, for other processes to see."""

import logging
import os
from hashlib import sha256
from pathlib import Path

_log = logging.getLogger("fairmark")


class Suspensions:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._unsaved: dict[str, bool] = {}

    def __contains__(self, agent: str) -> bool:
        mark = self._mark(agent)
        return self._unsaved.get(agent, mark is not None and os.path.exists(mark))  # noqa: PTH110 (never raises)

    def learn(self, agent: str, suspended: bool) -> None:
        if suspended == (agent in self):
            return
        self._unsaved[agent] = suspended
        if (mark := self._mark(agent)) is None:
            return
        try:
            if suspended:
                mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                mark.touch()
            else:
                mark.unlink(missing_ok=True)
        except OSError as error:
            _log.warning("Only this process will remember whether %r is suspended: %s", agent, error)
        else:
            self._unsaved.pop(agent, None)

    def _mark(self, agent: str) -> Path | None:
        digest = sha256(agent.encode(errors="surrogatepass")).hexdigest()
        return self._folder and self._folder / f"suspended-{digest[:32]}"
