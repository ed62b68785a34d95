"""The process in which examples run. It takes jobs on stdin, and answers each step on stdout.

The answers to a job are: None when it is ready, an outcome for the preparation, an outcome for each
statement, and once it has tidied up, whether it can take another job. So the parent always knows
what a silent worker is doing.
"""

import contextlib
import faulthandler
import importlib
import importlib.machinery
import importlib.util
import os
import sys
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from minigrad._process import PICKLE, kill_offspring, serve
from minigrad.doctools.run import isolation
from minigrad.doctools.run.collect import Session
from minigrad.doctools.run.compare import Tolerance
from minigrad.doctools.run.fork_server import serve_forked
from minigrad.doctools.run.interpreter import Interpreter, Outcome, why_skipped
from minigrad.doctools.run.reuse import Snapshot
from minigrad_kernels.sim import standin

FORKS = "MINIGRAD_DOCTEST_FORKS"  # the variable by which the pool asks for a fork server


@dataclass(frozen=True)
class Job:
    """A session to run, and the outcomes of its steps that stopped an earlier worker."""

    session: Session
    folder: Path
    tolerance: Tolerance | None
    fatal: dict[int, Outcome]


def main() -> None:
    """Serve jobs until the parent closes the pipe."""
    faulthandler.enable()
    sys.dont_write_bytecode = True  # leave no __pycache__ among a teacher's notes
    os.environ["MPLBACKEND"] = "Agg"
    if os.environ.pop(FORKS, None):
        isolation.reseed()  # these two do here what each page would otherwise do first
        standin.has_numba()
        serve_forked(_run_in_a_fork)
    serve(PICKLE, _run_in_place)


def _run_in_a_fork(job: Job) -> Iterator[Outcome | bool | None]:
    sys.path_importer_cache.pop(str(job.folder), None)  # it is not as the server last saw it
    isolation.enter(job.folder, job.session.import_from)
    yield from _run(job)
    with contextlib.suppress(ChildProcessError):  # it has none, which is quicker to ask
        os.waitpid(-1, os.WNOHANG)
        kill_offspring()
    yield True


def _run_in_place(job: Job) -> Iterator[Outcome | bool | None]:
    snapshot, session = Snapshot(), job.session
    sys.path_importer_cache.pop(str(job.folder), None)
    with isolation.isolated(job.folder, session.import_from):
        yield from _run(job)
        imported = snapshot.imported_files()
    sources = [session.setup, *(each.source for each, _ in session.steps if not each.options.skip)]
    if session.module:
        sources.append(f"import {session.module}")
    yield snapshot.is_intact(sources, imported)


def _run(job: Job) -> Iterator[Outcome | None]:
    session, interpreter = job.session, Interpreter(job.tolerance)
    for statement, _ in session.steps:
        why_skipped(statement.options)  # looking for a GPU must not use up an example's time
    yield None
    yield _prepare(session, interpreter)
    for index, step in enumerate(session.steps):
        start = time.perf_counter()
        outcome = job.fatal.get(index) or interpreter.run(*step)
        yield (
            outcome if index in job.fatal else replace(outcome, seconds=time.perf_counter() - start)
        )
    interpreter.namespace.clear()  # which closes the files that the page left open


def _prepare(session: Session, interpreter: Interpreter) -> Outcome:
    """Run the dialect's setup, and give a docstring's example the names of its module."""
    namespace, doing = interpreter.namespace, "the setup for every page"
    if session.dialect == "sphinx" and not any(block.is_cell for _, block in session.steps):
        namespace.clear()  # Sphinx's has no __name__, which shows in the repr of a class
    try:
        interpreter.set_up(session.setup)
        if session.module:
            doing = f"importing {session.path.name}"
            namespace.update(vars(_import(session.module, session.path)), __name__="__main__")
    except BaseException as error:
        message = "".join(traceback.format_exception_only(error)).rstrip()
        return Outcome("error", f"{doing} failed\n{message}")
    return Outcome("passed")


def _import(name: str, file: Path) -> object:
    if (file.parent / "__init__.py").exists():
        return importlib.import_module(name)
    # A script's name may be taken already, or not be a valid name at all.
    loader = importlib.machinery.SourceFileLoader(name, str(file))
    spec = importlib.util.spec_from_file_location(name, file, loader=loader)
    assert spec is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, module)
    loader.exec_module(module)
    return module
