import os
import re
import shutil
from contextlib import ExitStack
from html import unescape

import pytest
import uvicorn
from anyio.from_thread import start_blocking_portal
from litestar.testing import TestClient

from fairmark import Fleet
from fairmark.server import running
from fairmark.server.app import create_app
from fairmark.server.dashboard.routes import TRACE_URL
from fairmark.server.rates import Rates
from scenario import work

# So that no test waits out the seconds between a page's refreshes.
HURRY = "{ const wait = setTimeout; window.setTimeout = (act, ms) => wait(act, ms >= 2000 ? %d : ms); }"
QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")


@pytest.fixture
def convict(fleet, clock):
    """Has an agent work well beside four peers, then fail until it is restricted. Gives its penalty's id."""

    def fail(agent="coder", **fields):
        for _ in range(40):
            work(fleet, clock, "a b c d", ".", task_type="api")
            fleet.record(agent, "success", task_type="api")
        for number in range(60):
            work(fleet, clock, "a b c d", ".", task_type="api")
            fleet.record(agent, "failure", task_id=f"task-{number}", task_type="api", **fields)
            if (standing := fleet.standing(agent)).level >= 2:
                return standing.penalty_id
        raise AssertionError(f"{agent} was never restricted")

    return fail


class Visitor(TestClient):
    """A browser without scripts."""

    def csrf(self, path="/"):
        return re.search(r'name="csrf" value="(\w+)"', self.get(path).text)[1]

    def sign_in(self, secret, **fields):
        return self.post("/sign-in", data={"csrf": self.csrf("/sign-in"), "token": secret, **fields})

    def form(self, path, action):
        """The first form for `action` on the page at `path` as it is now. Call it with what is typed, to send it."""
        return self._form_in(self.get(path), action)

    def confirm(self, preview):
        """The form under a preview, likewise."""
        assert "Nothing has been changed yet" in preview.text
        return self._form_in(preview, r"\w+")

    def _form_in(self, page, action):
        form = re.search(rf'action="(/do/{action}(?!_)[^"]*)"(.*?)</form>', page.text, re.DOTALL)
        hidden = {name: unescape(v) for name, v in re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form[2])}
        return lambda **fields: self.post(unescape(form[1]), data=hidden | fields)

    def fill_in(self, path, action, **fields):
        """Send a form, and confirm any preview of it."""
        reply = self.form(path, action)(**fields)
        return self.confirm(reply)() if 'id="asking"' in reply.text else reply


@pytest.fixture(scope="session")
def _app():
    """Its routes take longer to build than most tests take to run."""
    with Fleet(":memory:") as none:
        return create_app(none)


@pytest.fixture
def app(_app, fleet):
    """The application, as new, on the `fleet` fixture."""
    _app.service.__init__(fleet, Rates())
    _app.state[TRACE_URL] = None
    return _app


@pytest.fixture
def visitor(app):
    with Visitor(app) as client:
        yield client


@pytest.fixture
def operator(fleet, visitor):
    visitor.sign_in(fleet.create_token("on-call", "operator").token).raise_for_status()
    return visitor


@pytest.fixture(scope="module")
def _server(_app):
    with running.listen("127.0.0.1", 0) as listener, start_blocking_portal() as loop:
        server = uvicorn.Server(uvicorn.Config(_app, interface="asgi3", lifespan="off", ws="none", log_config=None))
        address, serving = running.url_of(listener), loop.start_task_soon(server.serve, [listener])
        yield address, loop
        server.should_exit = True
        serving.result()


@pytest.fixture
def url(_server, app):
    """Where the `fleet` fixture is served, on a real port."""
    address, loop = _server
    with loop.wrap_async_context_manager(app.service.running()):
        yield address


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[f"--disable-{name}" for name in QUIET])


@pytest.fixture
def tab(browser, url):
    """Gives a tab of a new person's browser. Windows are slow to open, so each is wiped and used again.

    The test fails if a script fails, a dialog opens, or a page breaks its content policy or looks outside.
    """
    faults, free = [], [context.pages[0] for context in browser.contexts]
    watchers = {
        "pageerror": lambda error: faults.append(error),
        "dialog": lambda dialog: (faults.append(dialog.message), dialog.dismiss()),
        "console": lambda said: "Content Security Policy" in said.text and faults.append(said.text),
        "request": lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url),
    }
    with ExitStack() as wipe:

        def open_one(*, refresh_ms=300, zone="UTC", scripts=True, width=1100):
            page = free.pop(0) if free else browser.new_context().new_page()
            page.set_viewport_size({"width": width, "height": 700})
            page.emulate_media(color_scheme="light")
            settings = page.context.new_cdp_session(page)  # they last as long as this does
            settings.send("Page.enable")
            settings.send("Page.addScriptToEvaluateOnNewDocument", {"source": HURRY % refresh_ms})
            settings.send("Emulation.setTimezoneOverride", {"timezoneId": zone})
            settings.send("Emulation.setScriptExecutionDisabled", {"value": not scripts})
            wipe.callback(page.context.clear_cookies)
            wipe.callback(settings.detach)
            wipe.callback(page.goto, f"{url}/assets/icon.svg")  # so that it stops asking for news
            for event, watcher in watchers.items():
                page.on(event, watcher)
                wipe.callback(page.remove_listener, event, watcher)
            return page

        yield open_one
    assert faults == []


@pytest.fixture
def page(tab):
    return tab()
