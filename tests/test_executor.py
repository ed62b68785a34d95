"""The same code gives the same result as an example, on a live page and as an answer."""

import asyncio
import json
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

from minigrad._executor import Executor
from minigrad.book.live.cells import Cell, cell_of
from minigrad.book.live.console import Console
from minigrad.classroom.exercise import Check
from minigrad.classroom.trial import attempt
from minigrad.doctools.parse.blocks import Block
from minigrad.doctools.parse.statements import parse_block
from minigrad.doctools.run.interpreter import Interpreter

CHECK = Check("def check(answer, trial):\n    trial.see('result', repr(answer.result))", [], 1)


def block_of(text):
    return Block(text, Path("page.md"), (1,))


def as_example(code):
    interpreter, block = Interpreter(), block_of(code)
    outcome = interpreter.run(*parse_block(block), block)
    if outcome.failed:
        return outcome.detail.split()[2]  # "it raised NAME"
    return repr(interpreter.namespace["result"])


def events_of(cell):
    events = []
    Console(lambda *event: events.append(event)).run(json.dumps(asdict(cell)))
    return {kind: "".join(text for k, text in events if k == kind) for kind, _ in events}


def on_a_page(code):
    said = events_of(Cell(f"{code}\nrepr(result)"))
    if "error" not in said:
        return eval(said["out"].splitlines()[-1])
    last = next(line for line in said["error"].splitlines() if not line.startswith((" ", "Trace")))
    return last.partition(":")[0]


def as_answer(code):
    [note] = attempt(CHECK, code, 0)
    if note.fault == "syntax":
        return "SyntaxError"
    return note.label.partition(":")[0] if note.fault else note.value["data"]


@pytest.mark.parametrize("route", [as_example, on_a_page, as_answer])
@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import pickle\nclass A: n = 3\nresult = pickle.loads(pickle.dumps(A())).n", "3"),
        ("from __future__ import annotations\ndef f(x: Later): return x\nresult = f(1)", "1"),
        (
            "import dataclasses\n@dataclasses.dataclass\nclass P:\n    x: 'int'\nresult = P(2)",
            "P(x=2)",
        ),
        ("import asyncio\nresult = await asyncio.sleep(0, 5)", "5"),
        ("import inspect\n# \f\ndef f(): pass\nresult = inspect.getsource(f)[:5]", "'def f'"),
        ("result = input()", "EOFError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("result = next(iter([]))", "StopIteration"),
        ("result = 1\nreturn", "SyntaxError"),
        ("result = 1\nfrom __future__ import annotations", "SyntaxError"),
        ("1 + 1\nresult = _", "NameError"),
    ],
)
def test_all_three_agree(route, code, expected):
    before = sys.stdin, sys.stdout, sys.displayhook, sys.modules["__main__"]
    assert route(code) == expected
    assert (sys.stdin, sys.stdout, sys.displayhook, sys.modules["__main__"]) == before
    assert "answer" not in sys.modules


RAISES = "Traceback (most recent call last):\n  ...\nZeroDivisionError: division by zero"


@pytest.mark.parametrize(
    ("session", "printed"),
    [
        (">>> 6 * 7\n42\n>>> _ + 1\n43", "42\n43\n"),
        (">>> _ = 'mine'\n>>> 1\n1\n>>> _\n'mine'", "1\n'mine'\n"),
        (">>> for i in (1, 2): i\n1\n2", "1\n2\n"),
        (">>> from __future__ import annotations\n>>> def f(x: Later): pass\n>>> 1\n1", "1\n"),
        (f">>> 1 / 0; print('never')\n{RAISES}\n>>> 2\n2", "2\n"),
    ],
)
def test_a_session_that_passes_prints_the_same_on_a_live_page(session, printed):
    interpreter, block = Interpreter(), block_of(session)
    assert {interpreter.run(each, block).kind for each in parse_block(block)} == {"passed"}
    said = events_of(cell_of(block))
    assert (said["out"], said["end"]) == (printed, "done")


def test_a_cell_shows_its_last_value_and_hands_back_the_others():
    shown = []
    executor = Executor(show=shown.append)
    with executor.active():
        values = [executor.run(unit) for unit in executor.compile("a = 1\na\na + 1", "<c>", "cell")]
    assert (values, shown) == ([None, 1, None], [2])


@pytest.mark.parametrize("mode", ["script", "cell", "prompt"])
@pytest.mark.parametrize("line", ["await x", "async with x: pass", "[y async for y in x]"])
def test_await_is_refused_before_anything_runs_where_a_loop_is_running(mode, line):
    async def compiled(source):
        return Executor().compile(source, "<cell>", mode)

    with pytest.raises(SyntaxError, match="loop is already running") as refusal:
        asyncio.run(compiled(f"x = 1\n{line}"))
    assert refusal.value.lineno == 2
    assert len(asyncio.run(compiled(f"async def f(x):\n    {line}"))) == 1
