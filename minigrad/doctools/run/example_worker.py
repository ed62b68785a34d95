"""The process in which examples run. It takes jobs on stdin, and answers each step on stdout.

The answers to a job are: None when it is ready, an outcome for the preparation, an outcome for each
statement, and None when it has tidied up. So the parent always knows what a silent worker is doing.
"""

import faulthandler
import importlib
import importlib.machinery
import importlib.util
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minigrad._process import PICKLE, serve
from minigrad.doctools.run.collect import Session
from minigrad.doctools.run.compare import Tolerance
from minigrad.doctools.run.interpreter import Interpreter, Outcome, why_skipped
from minigrad.doctools.run.isolation import isolated


@dataclass(frozen=True)
class Job:
    """A session to run, and the outcomes of its steps that stopped an earlier worker."""

    session: Session
    folder: Path
    tolerance: Tolerance
    fatal: dict[int, Outcome]


def main() -> None:
    """Serve jobs until the parent closes the pipe."""
    faulthandler.enable()
    sys.dont_write_bytecode = True  # leave no __pycache__ among a teacher's notes
    serve(PICKLE, _run)


def _run(job: Job) -> Iterator[Outcome | None]:
    session, interpreter = job.session, Interpreter(job.tolerance)
    for statement, _ in session.steps:
        why_skipped(statement.options)  # looking for a GPU must not use up an example's time
    with isolated(job.folder, session.import_from):
        yield None
        yield _prepare(session, interpreter.namespace)
        for index, step in enumerate(session.steps):
            yield job.fatal.get(index) or interpreter.run(*step)
    yield None


def _prepare(session: Session, namespace: dict[str, Any]) -> Outcome:
    """Give a docstring's example the names of its module."""
    if session.module:
        try:
            namespace.update(vars(_import(session.module, session.path)), __name__="__main__")
        except BaseException as error:
            message = "".join(traceback.format_exception_only(error)).rstrip()
            return Outcome("error", f"importing {session.path.name} failed\n{message}")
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
