import os
import re
import shutil
from contextlib import ExitStack
from html import unescape

import pytest
import uvicorn
from anyio.from_thread import start_blocking_portal
from litestar.testing import TestClient

from fairmark.server import running
from fairmark.server.app import create_app
from scenario import work

# So that no test waits out the seconds between a page's refreshes.
HURRY = "{ const wait = setTimeout; window.setTimeout = (act, ms) => wait(act, ms >= 2000 ? 300 : ms); }"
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


@pytest.fixture
def visitor(fleet):
    with Visitor(create_app(fleet)) as client:
        yield client


@pytest.fixture
def operator(fleet, visitor):
    visitor.sign_in(fleet.create_token("on-call", "operator").token).raise_for_status()
    return visitor


class Site:
    """One server on a real port, which shows each test its own fleet."""

    app = loop = None

    async def __call__(self, scope, receive, send):
        await self.app(scope, receive, send)


@pytest.fixture(scope="module")
def site():
    site = Site()
    with running.listen("127.0.0.1", 0) as listener, start_blocking_portal() as site.loop:
        config = uvicorn.Config(site, interface="asgi3", lifespan="off", ws="none", log_config=None)
        server, site.url = uvicorn.Server(config), running.url_of(listener)
        serving = site.loop.start_task_soon(server.serve, [listener])
        yield site
        server.should_exit = True
        serving.result()


@pytest.fixture
def url(site, fleet):
    """Where the `fleet` fixture is served."""
    site.app = create_app(fleet)
    with site.loop.wrap_async_context_manager(site.app.service.running()):
        yield site.url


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
def tab(browser):
    """Opens a tab of a new person's browser, with these settings.

    The test fails if a script fails, a dialog opens, or a page breaks its content policy or looks outside.
    """
    faults = []
    with ExitStack() as contexts:

        def open_one(*, hurried=True, **settings):
            page = contexts.enter_context(browser.new_context(**settings)).new_page()
            if hurried:
                page.add_init_script(HURRY)
            page.on("pageerror", faults.append)
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
            page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
            return page

        yield open_one
    assert faults == []


@pytest.fixture
def page(url, tab):
    return tab()
