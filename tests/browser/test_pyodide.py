"""Every example that declares no need gives its recorded output in the browser's Python."""

import functools
import json
import operator
import re
from dataclasses import asdict
from pathlib import Path

import pytest

import minigrad
from minigrad.book import sources
from minigrad.book.live.cells import Cell, cell_of
from minigrad.classroom.exercise import load_set
from minigrad.classroom.page import self_checking
from minigrad.doctools.run.collect import collect, find_files
from minigrad.doctools.run.compare import matches

pytestmark = pytest.mark.slow
BOOK = sources.book_dir()

START = "() => window.python ? null : (window.python = new BrowserPython()).start()"
RUN = """async (cell) => {
  let text = "";
  await python.run(cell, (event) => (text += event.text)).catch((fault) => {
    window.python = null; // the next test starts another
    text += fault.message;
  });
  return text;
}"""
# To start Pyodide again for each page would take minutes, so each gets a console of its own.
ONE_PAGE = """
import json
from minigrad.book.live.console import Console
runs = []
console = Console(lambda kind, text: runs[-1].append([kind, text * (kind != "picture")]))
for request in {!r}:
    runs.append([])
    console.run(request)
print(json.dumps(runs), end="\\n\\n")
"""


@functools.cache
def plots_of(path):
    """The names of the blocks that a page draws."""
    pattern = r"\{plot\}.*\n\s*`+\{code-block\}.*\n\s*:name: *(\S+)"
    return re.findall(pattern, path.read_text("utf-8")) if path.suffix == ".md" else []


def cells_of(session):
    blocks = (example.block for example in session.examples)
    return [cell_of(block, is_plot=block.name in plots_of(block.path)) for block in blocks]


def sessions_of(*paths):
    sessions, problems = collect(find_files(paths))
    assert not problems
    return list({session.work: session for session in sessions}.values())


def without_frames(text):
    """Keep of each traceback only the error's short name and its message."""
    return re.sub(r"(?m)^Traceback \(most recent.*\n(?: .*\n|\.\.\.\n)*(?:\w+\.)*", "", text)


def fault_of(example, events):
    said = {"out": str, "picture": lambda _: "<Picture>\n"}
    said["error"] = lambda text: without_frames("Traceback" + text.rpartition("Traceback")[2])
    got = "".join(said[kind](text) for kind, text in events if kind in said)
    if events[-1] != ["end", "done"]:
        return "".join(text for kind, text in events if kind == "error")
    if not example.block.has_prompts:
        return None
    want = without_frames("".join(each.want or "" for each in example.statements))
    want = re.sub(r"(?m)^<(Picture|Slides) of .*>$", "<Picture>", want)
    flags = functools.reduce(operator.or_, (each.options.flags for each in example.statements))
    return None if matches(want, got, flags) else f"expected\n{want}got\n{got}"


@pytest.fixture(scope="module")
def python(shared_tab, address):
    """Runs the cells of one page in the browser, and gives the events of each."""

    def run(cells):
        code = ONE_PAGE.format([json.dumps(asdict(cell)) for cell in cells])
        shared_tab.evaluate(START)
        said = shared_tab.evaluate(RUN, asdict(Cell(code, alone=True, number=0)))
        assert said.endswith("\n\ndone"), said
        return json.loads(said.removesuffix("done"))

    shared_tab.goto(address + "en/start.html")
    return run


def check_examples(python, sessions):
    """Return the cells that ran, having checked them."""
    ran, faults = [], []
    for session in sessions:
        pairs = zip(session.examples, cells_of(session), strict=True)
        pairs = [(example, cell) for example, cell in pairs if not (cell.needs or cell.skipped)]
        runs = python(cell for _, cell in pairs)
        for (example, cell), events in zip(pairs, runs, strict=True):
            ran.append(cell)
            if fault := fault_of(example, events):
                faults.append(f"{example.place}: {fault}")
    advice = "Make these work on numpy alone, or declare what they need with +REQUIRES:\n"
    assert not faults, advice + "\n".join(faults)
    return ran


def chapters(first, last):
    """Both languages' files. A translation that copies all its code is not run again."""
    files = sorted(BOOK.glob("*/chapters/*.md"))
    return [file for file in files if first <= int(file.name[:2]) <= last]


@pytest.mark.parametrize(
    "number", [int(file.name[:2]) for file in sorted(BOOK.glob("en/chapters/*.md"))]
)
def test_a_chapter(python, number):
    code = "\n".join(
        cell.code for cell in check_examples(python, sessions_of(*chapters(number, number)))
    )
    assert code or number > 16  # the later ones are about numba and MPI
    if number == 14:  # which trains an LSTM
        assert "LSTM(" in code and ".step(" in code


def test_the_docstrings_and_the_other_pages(python):
    pages = [file for file in sorted(BOOK.glob("[ez][nh]/**/*.md")) if "chapters" not in file.parts]
    sessions = sessions_of(Path(minigrad.__path__[0]), *pages)
    assert len(check_examples(python, sessions)) > 150


def test_each_exercise_on_numpy_alone_passes_its_solution_and_not_its_stub(python):
    exercises = [exercise for exercise in load_set() if not exercise.needs_numba]
    faults = []
    for exercise in exercises:
        stub = self_checking(exercise, "en")
        solved = stub.replace(exercise.stub, exercise.answered(exercise.solution))
        runs = python(Cell(code, alone=True) for code in (stub, solved))
        before, after = ("".join(text for _, text in events) for events in runs)
        if not re.search(r"(?m)^\[(  |!!)\]", before) or f"[ok] {exercise.name}" not in after:
            faults.append(f"{exercise.name}:\n{before}\n{after}")
    assert not faults, "\n".join(faults)
    assert len(exercises) >= 20


def test_freeing_a_long_graph_does_not_overflow_the_browsers_stack(python):
    code = """
import minigrad as mg, weakref
x = y = mg.to_tensor(1.0, stop_gradient=False)
for _ in range(5000):
    y = y + x
y.backward(retain_graph=True)
print(x.grad.item())
del y

class Link:
    def __init__(self, rest): self.rest = [rest]
last = weakref.ref(chain := Link(None))
for _ in range(5000):
    chain = Link(chain)
del chain
print(last())"""
    [events] = python([Cell(code)])
    assert "".join(text for _, text in events) == "5001.0\nNone\ndone"


def test_the_browsers_own_matrix_product_agrees_with_einsum(python):
    code = """
import numpy as np
rng, checked = np.random.default_rng(0), 0
for dtype in ["float32", "float64"] * 20:
    m, k, n = rng.integers(1, 60, 3)
    # Small whole numbers, so that the order of summation cannot matter.
    a, b = (rng.integers(-9, 9, shape).astype(dtype) for shape in [(2, 3, m, k), (3, k, 2 * n)])
    a[0, 0, -1, 0], b[1, 0, -1] = np.nan, np.inf
    repeated = np.broadcast_to(a[1, :, :1], (3, m, k))
    for x in a, a[..., ::-1, ::-1], np.asfortranarray(a), repeated:
        for y in b, b[0], b[..., ::2], b.mT.copy().mT:
            want = np.einsum("...ij,...jk->...ik", x, y)
            np.testing.assert_array_equal(x @ y, want, strict=True)
            out = np.zeros(want.shape[::-1], dtype).T
            np.testing.assert_array_equal(np.matmul(x, y, out=out), want)
            checked += 1
checked"""
    [events] = python([Cell(code)])
    assert "".join(text for _, text in events) == "640\ndone"


def test_four_fifths_of_the_first_sixteen_chapters_need_nothing():
    cells = [cell for session in sessions_of(*chapters(1, 16)) for cell in cells_of(session)]
    free = [cell for cell in cells if not (cell.needs or cell.skipped)]
    assert len(free) >= 0.8 * len(cells), f"only {len(free)} of {len(cells)}"
