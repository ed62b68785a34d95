"""The released flags, environment variables and routes still do what they did."""

import http.client
import importlib.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.released.surface import commands, record
from tests.support.needs import require


def python(code, **variables):
    command = [sys.executable, "-c", f"import minigrad as mg\n{code}"]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, timeout=300)


def test_every_argument_takes_what_it_took():
    today, released = commands(), record("commands.json")
    assert released.keys() - today.keys() == set()
    for name, then in released.items():
        now = today[name]
        for fact in ("values", "default", "repeats"):
            assert now[fact] == then[fact], name
        assert now["number"] in (then["number"], None, then["number"] and "float"), name
        assert now["required"] <= then["required"], name
        if now["choices"]:
            assert then["choices"] and set(then["choices"]) <= set(now["choices"]), name


def test_no_released_command_requires_a_new_argument():
    released = record("commands.json")
    known = {name.rpartition(" ")[0] for name in released}
    for name, facts in commands().items():
        if name not in released and name.rpartition(" ")[0] in known:
            assert not facts["required"], name


def test_the_backend_can_come_from_the_environment():
    assert python("print(mg.get_backend())", MINIGRAD_BACKEND="numpy").stdout.strip() == b"numpy"


@pytest.mark.numba
def test_the_number_of_threads_is_read_from_the_environment():
    step = "p = mg.create_parameter([10**6]); p.sum().backward(); mg.optimizer.SGD(1, [p]).step()"
    done = python(step, MINIGRAD_BACKEND="numba", MINIGRAD_NUM_THREADS="0")
    assert b"ValueError: MINIGRAD_NUM_THREADS" in done.stderr


@pytest.fixture
def book(tmp_path):
    """The port and the token of `minigrad book`, with its cache in tmp_path."""
    require(importlib.util.find_spec("jupyter_book"), "the book extra is not installed")
    package = Path(importlib.util.find_spec("minigrad").origin).parent
    root = package / "_book" if (package / "_book").is_dir() else package.parent
    command = [sys.executable, "-m", "minigrad", "book", "--no-browser", "--port", "0"]
    command += ["--page", root / "book/en/reference/glossary.md"]
    env = os.environ | {"MINIGRAD_CACHE": str(tmp_path)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as server:
        try:
            address = rb"http://127\.0\.0\.1:(\d+)/en/reference/glossary\.html#token=(\S+)"
            found = next(filter(None, (re.search(address, line) for line in server.stdout)))
            yield int(found[1]), found[2].decode()
        finally:
            children = psutil.Process(server.pid).children(recursive=True)
            server.terminate()
            for child in psutil.wait_procs(children, timeout=5)[1]:
                child.kill()


@pytest.mark.slow
def test_the_book_is_served_at_its_routes_from_the_chosen_cache(book, tmp_path):
    port, token = book

    def ask(method, path, body=None, token=token):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
        connection.request(method, path, body, {"Authorization": f"token {token}"})
        with connection.getresponse() as reply:
            return reply.status, reply.read()

    for language in ("en", "zh"):
        assert ask("GET", f"/{language}/reference/glossary.html")[0] == 200
    assert list(tmp_path.rglob("glossary.html"))
    assert ask("GET", "/_open/unknown")[0] == 302
    assert ask("POST", "/_kernels/start", token="wrong")[0] == 403
    kernel = "/_kernels/" + json.loads(ask("POST", "/_kernels/start")[1])["name"]
    flags = dict.fromkeys(["echoes", "raises", "alone", "skipped"], False)
    cell = json.dumps({"code": "print(6 * 7)", "needs": [], "number": 1} | flags)
    events = [
        json.loads(line) for line in ask("POST", f"{kernel}/run", cell)[1].splitlines() if line
    ]
    assert "42" in "".join(event["text"] for event in events)
    assert ask("POST", f"{kernel}/interrupt")[0] == 200
    assert ask("POST", f"{kernel}/close")[0] == 200
    assert ask("POST", f"{kernel}/run", cell)[0] == 404
