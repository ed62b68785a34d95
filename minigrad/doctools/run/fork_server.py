"""Run each page in a forked copy of a process that has done the page's imports and nothing else.

The servers form a stack, each with one import more than the one that forked it. Only the top one
reads the pipe, and the others wait for it. So the pool says which import to push and when to pop.
"""

import contextlib
import functools
import gc
import importlib
import io
import mmap
import os
import pickle
import select
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import psutil

from minigrad._process import end_with_offspring, kill_offspring, private_pipes
from minigrad.doctools.run.preload import Import

POP = "pop"


@dataclass(frozen=True)
class Push:
    """Asks for a server with one more import. The answer says whether there now is one."""

    what: Import
    folder: Path


def serve_forked(answer: Callable[[Any], Iterable[object]]) -> NoReturn:
    """Send all that ``answer`` yields for each job, from a process that ends with the job."""
    requests, replies = private_pipes()

    def send(message: object) -> None:
        replies.write(pickle.dumps(message))
        replies.flush()

    def serve() -> None:
        gc.freeze()  # a collection in a fork would touch, and so copy, all that was imported
        while (request := pickle.load(requests)) != POP:
            _in_child(functools.partial(push if isinstance(request, Push) else run, request))

    def push(request: Push) -> None:
        send(is_shareable := _imports_cleanly(request))
        if is_shareable:
            serve()
            send(None)  # until now, this process might have read ahead of the pop

    def run(job: object) -> None:
        pid = os.getpid()
        for message in answer(job):
            if os.getpid() != pid:  # the example forked, and both went on
                os._exit(0)
            send(message)

    def watch() -> None:  # this thread holds no lock while it waits, so forking beside it is safe
        hang_up = select.poll()
        hang_up.register(requests, 0)
        hang_up.poll()
        end_with_offspring()

    threading.Thread(target=watch, daemon=True).start()
    send(None)
    with contextlib.suppress(EOFError):
        serve()
    end_with_offspring()


def _in_child(work: Callable[[], None]) -> None:
    """Wait for a copy of this process to do the work. If it dies at it, die with its status."""
    with mmap.mmap(-1, 1) as finished:
        with warnings.catch_warnings(action="ignore"):  # about the thread in serve_forked
            pid = os.fork()
        if not pid:
            try:
                work()
                finished[0] = 1
            except BaseException:
                traceback.print_exc()
            os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if not finished[0]:
            os._exit(status if status >= 0 else 128 - status)  # as a shell reports a signal


def _imports_cleanly(request: Push) -> bool:
    """Import, and tell whether a fork would now be as good as a process that had done so itself.

    Threads do not survive a fork, open files would be shared, and output or files would be missed.
    """
    process, printed = psutil.Process(), io.StringIO()

    def holdings() -> object:
        return process.num_threads(), process.num_fds(), process.children(), set(os.listdir())

    os.chdir(request.folder)
    own = [str(each) for each in [request.folder] * bool(request.what.among) + [*request.what.path]]
    sys.path[:0] = own
    importlib.invalidate_caches()
    before = holdings()
    try:
        with contextlib.redirect_stdout(printed):
            __import__(request.what.module, fromlist=request.what.names)
    except BaseException:  # the page will meet this itself
        return False
    for each in own:
        with contextlib.suppress(ValueError):
            sys.path.remove(each)
    is_clean = holdings() == before and not printed.getvalue()
    if not is_clean:
        kill_offspring()
    return is_clean
