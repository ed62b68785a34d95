"""Drive Debian's Firefox and WebKit, which Playwright cannot, with WebDriver's own commands.

WebKit's driver takes them over HTTP. Debian has no driver for Firefox, which takes the same
commands itself, over a socket, in a protocol called Marionette.
"""

import base64
import contextlib
import itertools
import json
import os
import shutil
import socket
import subprocess
import time

import psutil
import requests

from tests.support.needs import require

PATIENCE = 300  # seconds. It is there to end a hang, and must never judge speed.

_ROUTES = {  # Marionette's name for a command, and its method and path over HTTP
    "NewSession": ("POST", ""),
    "Navigate": ("POST", "/url"),
    "FindElement": ("POST", "/element"),
    "ElementClick": ("POST", "/element/{id}/click"),
    "ElementSendKeys": ("POST", "/element/{id}/value"),
    "ExecuteScript": ("POST", "/execute/sync"),
    "TakeScreenshot": ("GET", "/screenshot"),
}
_FIREFOX_SETTINGS = {
    "marionette.port": 0,  # any free one
    # It can look up no name, and has no reason to.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.update.enabled": False,
    "browser.startup.page": 0,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


def wait_for(find):
    """Return what ``find`` gives, as soon as that is something."""
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"nothing came in {PATIENCE} s")
        time.sleep(0.1)
    return found


class Window:
    """One window of a browser. ``send`` takes a command's name and parameters."""

    def __init__(self, send, process):
        self._send, self._process = send, process

    def is_at_rest(self):
        """Whether the browser does next to nothing for a second."""
        before = self._seconds_worked()
        time.sleep(1)
        return 0 <= self._seconds_worked() - before < 0.1

    def goto(self, address):
        self._send("Navigate", url=address)

    def evaluate(self, expression, *arguments):
        return self._send("ExecuteScript", script=f"return {expression}", args=arguments)

    def click(self, selector):
        self._send("ElementClick", id=self._find(selector))

    def type(self, selector, keys):
        self._send("ElementSendKeys", id=self._find(selector), text=keys)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self._send("TakeScreenshot", full=False)))

    def _seconds_worked(self):
        seconds = 0.0
        for each in _family(self._process):
            with contextlib.suppress(psutil.NoSuchProcess):
                seconds += sum(each.cpu_times()[:2])
        return seconds

    def _find(self, selector):
        """Bring it to the middle, where the page's header does not cover it."""
        found = self._send("FindElement", using="css selector", value=selector)
        self.evaluate("arguments[0].scrollIntoView({block: 'center', behavior: 'instant'})", found)
        [name] = found.values()
        return name


@contextlib.contextmanager
def firefox(home):
    program = shutil.which("firefox-esr")
    require(program, "firefox-esr is not installed")
    lines = [f'user_pref("{k}", {json.dumps(v)});\n' for k, v in _FIREFOX_SETTINGS.items()]
    (home / "user.js").write_text("".join(lines), "utf-8")
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", home]
    port = home / "MarionetteActivePort"
    with _running(command, home, MOZ_DISABLE_NONLOCAL_CONNECTIONS="1") as process:
        number = int(_once(process, lambda: port.exists() and port.read_text("utf-8")))
        link = socket.create_connection(("127.0.0.1", number), PATIENCE)
        with link, link.makefile("rb") as stream:

            def receive():  # each message is its length, a colon, and JSON
                length = b"".join(
                    itertools.takewhile(bytes.isdigit, iter(lambda: stream.read(1), b""))
                )
                return json.loads(stream.read(int(length)))

            def send(name, **parameters):
                message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
                link.sendall(b"%d:%s" % (len(message), message))
                _, _, error, result = receive()
                assert not error, error
                return (result or {}).get("value")

            receive()  # its greeting
            send("NewSession")
            yield Window(send, process)


@contextlib.contextmanager
def webkit(home):
    """WebKitGTK's MiniBrowser, on a virtual screen. It has no services that call home."""
    programs = ("WebKitWebDriver", "xvfb-run", "xauth")
    require(all(map(shutil.which, programs)), "webkit2gtk-driver, xvfb or xauth is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["xvfb-run", "-a", "WebKitWebDriver", "--host=127.0.0.1", f"--port={port}"]
    session = f"http://127.0.0.1:{port}/session"

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def send(name, **parameters):
        method, path = _ROUTES[name]
        body = parameters if method == "POST" else None
        reply = http.request(
            method, session + path.format(**parameters), json=body, timeout=PATIENCE
        )
        assert reply.ok, reply.text
        return reply.json()["value"]

    settings = {"LIBGL_ALWAYS_SOFTWARE": "1", "NO_AT_BRIDGE": "1"}  # no GPU, no desktop
    with _running(command, home, **settings) as process, requests.Session() as http:
        http.trust_env = False  # no proxy
        _once(process, is_listening)
        wanted = {"alwaysMatch": {"proxy": {"proxyType": "direct"}}}
        session += "/" + send("NewSession", capabilities=wanted)["sessionId"]
        yield Window(send, process)


@contextlib.contextmanager
def _running(command, home, **settings):
    """Run a program with a home of its own. Afterwards, end it and all that it started."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    settings |= {"HOME": str(home), "TMPDIR": str(home)}
    with subprocess.Popen(command, env=kept | settings, stdin=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            for each in _family(process):
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.terminate()  # and not kill, so that Xvfb removes its lock


def _once(process, is_ready):
    """Wait for a program to start, unless it ends."""
    found = wait_for(lambda: process.poll() is not None or is_ready())
    assert process.poll() is None, f"{process.args} ended with status {process.returncode}"
    return found


def _family(process):
    if process.poll() is not None:
        return []
    parent = psutil.Process(process.pid)
    return [*parent.children(recursive=True), parent]
