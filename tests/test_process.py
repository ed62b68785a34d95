"""The supervisor, with this file as the worker."""

import os
import subprocess
import sys

import psutil
import pytest

from minigrad._process import JSON, PATIENCE, Worker, serve


def main():
    serve(JSON, lambda request: [eval(request)])


def start_sleeper():
    return subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"]).pid


@pytest.fixture
def worker():
    worker = Worker("tests.test_process", JSON, os.environ, log=True, detach=True)
    yield worker
    worker.kill()
    worker.close()


def ask(worker, code):
    worker.send(code)
    return worker.receive(PATIENCE)


def has_ended(process):
    """Where nothing adopts an orphan, it stays a zombie."""
    for _ in range(600):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        psutil.wait_procs([process], 0.1)
    return False


def test_printing_and_reading_do_not_disturb_the_messages(worker):
    assert ask(worker, "[os.write(1, b'noise'), os.read(0, 9).decode(), None]") == [5, "", None]
    assert ask(worker, "None") is None
    with pytest.raises(TimeoutError):
        worker.receive(0.01)


def test_a_crash_leaves_its_status_and_its_last_words(worker):
    ask(worker, "os.write(2, b'earlier')")
    with pytest.raises(EOFError):
        ask(worker, "os.write(2, b'last') and os._exit(3)")
    assert worker.last_words() == (3, "last")


@pytest.mark.parametrize("end", ["kill", "close"])
def test_what_it_started_ends_with_it(worker, end):
    sleeper = psutil.Process(ask(worker, "start_sleeper()"))
    worker.send("__import__('time').sleep(300)")
    getattr(worker, end)()  # a closed pipe is all that it sees of a parent that has died
    assert has_ended(sleeper)


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_so_does_what_a_crash_has_orphaned(worker):
    sleeper = psutil.Process(ask(worker, "start_sleeper()"))
    with pytest.raises(EOFError):
        ask(worker, "os._exit(1)")
    worker.last_words()
    worker.kill()
    assert has_ended(sleeper)


def test_a_kill_that_is_refused_is_not_waited_for_without_a_limit(worker, monkeypatch):
    limits = []

    def refuse(process):
        raise psutil.AccessDenied

    def wait(popen, timeout=None):
        limits.append(timeout)
        raise subprocess.TimeoutExpired(popen.args, timeout)

    with monkeypatch.context() as patch:
        patch.setattr(psutil.Process, "kill", refuse)
        patch.setattr(subprocess.Popen, "wait", wait)
        worker.kill()
    assert limits and None not in limits
