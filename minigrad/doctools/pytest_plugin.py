"""The examples as pytest items: ``pytest -p minigrad.doctools.pytest_plugin PATH...``.

It has no entry point, so installing minigrad changes nobody's tests.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from minigrad._files import checked_encoding
from minigrad.doctools.parse.blocks import Place, Problem
from minigrad.doctools.parse.directives import DIALECTS
from minigrad.doctools.parse.document import SUFFIXES
from minigrad.doctools.run.collect import Collector, Session
from minigrad.doctools.run.compare import Tolerance
from minigrad.doctools.run.dialects import configured_dialect, tolerance_of
from minigrad.doctools.run.pool import Pool, Result, Settings
from minigrad.doctools.run.reporters import describe, hint, passes_under

_DEFAULTS = {"rtol": Tolerance.rtol, "atol": Tolerance.atol, "timeout": Settings.timeout}
_COLLECTOR = pytest.StashKey[Collector]()
_POOL = pytest.StashKey[Pool]()
_RESULTS = pytest.StashKey[dict[int, list[Result]]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    """Offer the command's limits, dialect and encoding as options."""
    group = parser.getgroup("minigrad doctest")
    for name, default in _DEFAULTS.items():
        about = f"as --{name} of minigrad doctest (default: {default:g})"
        group.addoption(f"--minigrad-{name}", type=float, default=default, help=about)
    about = "as --dialect of minigrad doctest (default: as in pyproject.toml, or else strict)"
    group.addoption("--minigrad-dialect", choices=DIALECTS, help=about)
    about = "as --encoding of minigrad doctest (default: detect it)"
    group.addoption("--minigrad-encoding", metavar="NAME", help=about)


def pytest_configure(config: pytest.Config) -> None:
    """Make one pool for the whole run. It starts no process until an example needs one."""
    if (encoding := config.option.minigrad_encoding) is not None:
        try:
            checked_encoding(encoding)
        except ValueError as error:
            raise pytest.UsageError(f"--minigrad-encoding: {error}") from None
    try:
        dialect = config.option.minigrad_dialect or configured_dialect(config.rootpath)
        values = {name: config.getoption(f"minigrad_{name}") for name in ("rtol", "atol")}
        given = (None if value is _DEFAULTS[name] else value for name, value in values.items())
        tolerance = tolerance_of(dialect, *given)
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None
    pool = Pool(Settings(timeout=config.option.minigrad_timeout, tolerance=tolerance))
    config.stash[_COLLECTOR] = Collector(encoding=encoding, dialect=dialect)
    config.stash[_POOL], config.stash[_RESULTS] = pool, {}
    config.add_cleanup(pool.close)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """Collect every kind of file that the command reads."""
    if file_path.suffix.lower() in SUFFIXES:
        return DocumentFile.from_parent(parent, path=file_path)
    return None


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """Say once if another dialect would pass some of the failures."""
    reports = terminalreporter.stats.get("failed", [])
    dialects = [dict(each.user_properties).get("passes_under", "").split() for each in reports]
    if text := hint(dialects, "--minigrad-dialect"):
        terminalreporter.write_line(text)


class DocumentFile(pytest.File):
    """A page or a Python file."""

    def collect(self) -> Iterator[pytest.Item]:
        """Yield an item for each problem and each example."""
        sessions, problems = self.config.stash[_COLLECTOR].collect(self.path)
        for problem in problems:
            yield DocumentItem.from_parent(self, place=problem.place, subject=problem)
        for session in sessions:
            for index, example in enumerate(session.examples):
                yield DocumentItem.from_parent(self, place=example.place, subject=(session, index))


class DocumentItem(pytest.Item):
    """A problem, or one example. Its whole page is run, so it can be selected on its own."""

    def __init__(self, *, place: Place, subject: Problem | tuple[Session, int], **kwargs: Any):
        super().__init__(name=f"line-{place.line}", **kwargs)
        self.place, self.subject = place, subject

    def runtest(self) -> None:
        """Fail or skip as the command would."""
        if isinstance(self.subject, Problem):
            pytest.fail(str(self.subject), pytrace=False)
        session, index = self.subject
        results = self.config.stash[_RESULTS]
        if id(session) not in results:
            results[id(session)] = list(self.config.stash[_POOL].run([session]))
        result = results[id(session)][index]
        if dialects := passes_under(result):
            self.user_properties.append(("passes_under", " ".join(dialects)))
        if result.failed:
            pytest.fail(describe(result), pytrace=False)
        if result.skipped:
            raise pytest.skip.Exception(result.skipped, _use_item_location=True)

    def reportinfo(self) -> tuple[Path, int, str]:
        """Point at the example."""
        return self.path, self.place.line - 1, str(self.place)
