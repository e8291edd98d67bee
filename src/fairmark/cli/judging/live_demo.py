"""`fairmark demo --serve`: the dashboard, on a simulated fleet that is at work."""

import asyncio
import os
import sys
import threading
import webbrowser

from fairmark.cli.shared import output
from fairmark.errors import MissingExtraError
from fairmark.simulation.live import PACE, LiveFleet

_CAPTION = "This fleet is simulated: no real agent does this work, and nothing is saved."


def serve_demo(port: int, seed: int) -> None:
    try:
        from fairmark.server import logs, running
        from fairmark.server.app import create_app
        from fairmark.server.dashboard.routes import CAPTION
    except ModuleNotFoundError as error:
        raise MissingExtraError("The live demo", "server") from error

    logs.configure(as_json=False)
    with running.listen("127.0.0.1", port) as listener:
        output.say(_CAPTION)
        output.say("Making up its past, which takes a few seconds.", "dim")
        sys.stdout.flush()
        live = LiveFleet(seed)
        with live.fleet as fleet:
            app = create_app(fleet)

            async def keep_working() -> None:
                while True:
                    await asyncio.sleep(PACE.total_seconds())
                    await app.service.run(live.work)

            app.service.tasks.append(keep_working)
            app.state[CAPTION] = _CAPTION
            link = f"{running.url_of(listener)}/sign-in#token={fleet.create_token('you', 'operator').token}"
            output.say("A regression, an outage, an appeal and a rollout are waiting. This link signs you in:")
            output.say()
            output.say(link, "bold", indent=2)
            output.say()
            output.say("Ctrl-C stops it.", "dim")
            sys.stdout.flush()
            _open_in_browser(link)
            running.run(app, listener)


def _open_in_browser(link: str) -> None:
    # With no desktop, a text browser would take over the terminal.
    has_desktop = sys.platform in ("darwin", "win32") or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if has_desktop and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
