"""The real book in a real browser. Set MINIGRAD_SITE to a built site to save building it again."""

import contextlib
import functools
import http.server
import importlib.util
import os
import shutil
import threading
from pathlib import Path

import pytest

from minigrad.book import site as sites
from minigrad.book import sources
from tests.support.needs import require

# Unlike intercepting each request, this leaves the browser its cache.
OFFLINE = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
DESKTOP = {"width": 1280, "height": 800}
PATIENCE = 300_000  # milliseconds. It is there to end a hang, and must never judge speed.


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The folder of the built book."""
    if built := os.environ.get("MINIGRAD_SITE"):
        return Path(built).resolve()
    require(importlib.util.find_spec("jupyter_book"), "the book extra is not installed")
    folder = tmp_path_factory.mktemp("site")
    sites.prepare(folder)
    assert sites.build(sites.Edition(language, folder) for language in sources.LANGUAGES) == []
    assert sites.add_runtime(folder) == []
    return folder


class _UnderSubPath(http.server.SimpleHTTPRequestHandler):
    """A plain host that keeps the book under /course/, so that an absolute link would break."""

    def guess_type(self, path):
        """Like many a host, it has heard of neither WebAssembly nor modules."""
        is_new = path.endswith((".wasm", ".mjs"))
        return "application/octet-stream" if is_new else super().guess_type(path)

    def translate_path(self, path):
        inside = path.startswith("/course/")
        return super().translate_path(path.removeprefix("/course") if inside else "/outside")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def address(site):
    """Where the site is served, with a slash at the end."""
    handler = functools.partial(_UnderSubPath, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_address[1]}/course/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, or Playwright's own. The headless shell is by far the lightest."""
    require(importlib.util.find_spec("playwright"), "Playwright is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
        path = next(filter(None, map(shutil.which, names)), playwright.chromium.executable_path)
        require(os.path.exists(path), "Chromium is not installed")
        yield playwright.chromium.launch(executable_path=path, args=[*OFFLINE, "--disable-gpu"])


@pytest.fixture
def tab(browser, address):
    with watched_tab(browser, address) as page:
        yield page


@pytest.fixture(scope="module")
def shared_tab(browser, address):
    with watched_tab(browser, address) as page:
        yield page


@pytest.fixture
def open_tab(browser):
    """Gives a tab for another address than the site's."""
    with contextlib.ExitStack() as tabs:
        yield lambda address, **more: tabs.enter_context(watched_tab(browser, address, **more))


@contextlib.contextmanager
def watched_tab(browser, address, may_fail=False, **settings):
    """A tab with the network blocked. A script error or a failed request fails the test."""
    faults = []

    def note(request):
        if not request.url.startswith((address, "data:", "blob:")):
            faults.append(f"{page.url} asked for {request.url}")

    context = browser.new_context(**{"viewport": DESKTOP, "reduced_motion": "reduce"} | settings)
    context.set_default_timeout(PATIENCE)
    context.on("request", note)
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
    if not may_fail:
        page.on("response", lambda reply: reply.status < 400 or faults.append(f"no {reply.url}"))
    yield page
    context.close()
    assert not faults, "\n".join(faults)
