"""What a run reports, on either route, and the server that guards the local one."""

import contextlib
import http.client
import importlib.util
import json
import threading
from dataclasses import asdict
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import minigrad as mg
from minigrad._executor import NO_AWAIT
from minigrad.book.live import console, kernels, work
from minigrad.book.live.cells import Cell, cell_of, slider_faults
from minigrad.book.server import CODE_LIMIT, BookServer
from minigrad.classroom.exercise import load_set
from minigrad.doctools.parse.blocks import Block
from minigrad.doctools.run.isolation import isolated
from tests.support.needs import require


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run code in one console, and give the text of each kind of event."""
    plt = pytest.importorskip("matplotlib.pyplot")
    monkeypatch.setattr(plt, "show", plt.show)  # a console replaces it
    events = []

    def run(code, **settings):
        events.clear()
        page.run(json.dumps(asdict(Cell(code, **settings))))
        assert events[-1][0] == "end"
        return {kind: "".join(text for k, text in events if k == kind) for kind, _ in events}

    with isolated(tmp_path):
        page = console.Console(lambda *event: events.append(event), tmp_path)
        yield run


def test_a_cell_keeps_code_and_comments_alone():
    text = (
        ">>> # doctest: +REQUIRES(env:numba)\n>>> # halve it\n>>> def f(x):\n...     return 1 / x\n"
        ">>> f(2)  # doctest: +ELLIPSIS\n0....\n>>> f(0)\nTraceback (most recent call last):\n"
        "    ...\nZeroDivisionError: division by zero"
    )
    code = "# halve it\ndef f(x):\n    return 1 / x\n\nf(2)\nf(0)"
    cell = Cell(code, True, True, needs=("numba",), errors=("ZeroDivisionError",), optional=True)
    assert cell_of(Block(text, Path(), (1,))) == cell


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("f(lr=0.5, n=3)  # slider lr: 0.1 to 1 by 0.1", ""),
        ("bias = -1e-2  # slider bias: -1, 0, 2.5", ""),
        ("# a slider would do here", ""),
        ("lr = 0.5  # slider lr: 0.1 to 1", "write '# slider NAME"),
        ("my_lr = 0.5  # slider lr: 1, 2", "must have lr="),
        ("lr = other  # slider lr: 1, 2", "must have lr="),
    ],
)
def test_a_slider_that_would_not_appear_is_reported(line, fault):
    said = "".join(slider_faults(f"a = 1\n{line}\n"))
    assert fault in said and bool(said) == bool(fault)


def test_a_session_shows_every_value_and_a_script_only_the_last(run):
    assert run("a = 1\na\n'二'", echoes=True) == {"out": "1\n'二'\n", "end": "done"}
    assert run("a\na + 1") == {"out": "2\n", "end": "done"}


def test_a_picture_shows_wherever_it_stands(run):
    said = run("import minigrad as mg\nmg.viz.draw(mg.ones([1]))\n1")
    assert "<svg" in said["picture"] and said["out"] == "1\n"


@pytest.mark.parametrize("last", ["", "chart", "Grid([chart, Chart().line([1])])", "print(1)"])
def test_a_chart_that_is_built_line_by_line_shows_once_and_whole(run, last):
    code = "from minigrad.viz import Chart, Grid\nchart = Chart()\nchart.line([1, 2])\n"
    picture = run(code + f"chart.line([2, 1], label='second')\n{last}")["picture"]
    assert picture.count("<svg") == 1 and "second" in picture


def test_an_error_ends_the_run_unless_it_is_the_lesson(run):
    run("def f():\n    return 1 / 0", number=3)
    said = run("print(1)\nf()\nprint(2)", number=4)
    assert (said["out"], said["end"]) == ("1\n", "failed")
    assert '"<example 4>", line 2' in said["error"] and "return 1 / 0" in said["error"]
    assert "console.py" not in said["error"]
    said = run("print(1)\nf()\nprint(2)", raises=True)
    assert (said["out"], said["end"]) == ("1\n2\n", "done")


@pytest.mark.parametrize(
    ("code", "words", "ending"),
    [
        ("print('ran')\nif", "SyntaxError", "failed"),
        ("print('ran')\nreturn", "outside function", "failed"),
        ("input()", "no keyboard", "failed"),
        ("raise SystemExit(3)", "SystemExit: 3", "failed"),
        ("def f(): f()\nf()", "RecursionError", "failed"),
        ("raise KeyboardInterrupt\nprint('ran')", "KeyboardInterrupt", "stopped"),
        ("raise ValueError('\\ud800' * 10**6)", "\\ud800", "failed"),
    ],
)
def test_whatever_goes_wrong_is_reported_and_the_page_lives_on(run, code, words, ending):
    run("kept = 7")
    said = run(code)
    assert words in said["error"] and said["end"] == ending and "out" not in said
    assert len(said["error"].encode()) < 2 * console.TEXT_LIMIT
    assert run("kept")["out"] == "7\n"


def test_an_error_that_is_not_the_lesson_ends_the_run(run):
    said = run("1 / 0\n{}[1]\nprint('on')", raises=True, errors=("ZeroDivisionError",))
    assert "KeyError" in said["error"] and said["end"] == "failed" and "out" not in said


def test_only_an_optional_example_is_done_without_for_want_of_a_package(run):
    assert run("import no_such", optional=True)["end"] == "unable"
    assert run("import no_such")["end"] == run("1 / 0", optional=True)["end"] == "failed"


def test_a_full_width_sign_gets_a_hint_in_the_pages_language(run):
    assert "全角" in run("max(1，2)", language="zh")["error"]


def test_an_answer_gets_a_verdict_with_its_line(run):
    def verdict(code):
        said = run(code, alone=True, exercise=exercise.name, language="zh")
        return json.loads(said["verdict"])

    exercise = load_set()[0]
    hint, wrong = exercise.wrong[0]
    assert verdict(exercise.stub)["state"] == "unstarted"
    assert verdict(exercise.answered(exercise.solution))["state"] == "passed"
    assert exercise.hints[hint]["zh"] in verdict(exercise.answered(wrong))["details"]
    assert "第 3 行" in verdict("\n\n1 / 0")["reason"]
    assert verdict("max(1，2)")["state"] == "wrong" and "全角" in verdict("max(1，2)")["details"]


def test_output_has_a_limit_for_each_run(run):
    said = run("for _ in range(300): print('x' * 999)")
    assert len(said["out"]) == console.TEXT_LIMIT and "cut" in said
    assert run("print(1)") == {"out": "1\n", "end": "done"}


def test_what_is_missing_is_named(run):
    assert run("print(1)", needs=("json", "no_such")) == {"missing": "no_such", "end": "unable"}
    assert run("import no_such.part")["missing"] == "no_such"


def test_an_example_that_stands_alone_changes_nothing(run):
    run("a = 1")
    code = "import minigrad as mg\nmg.set_default_dtype('float64')\nprint('a' in dir())\na = 2"
    assert run(code, alone=True)["out"] == "False\n"
    assert run("a")["out"] == "1\n" and mg.get_default_dtype() == "float32"


def test_a_readers_class_can_be_pickled_and_a_function_can_be_read(run):
    run("import inspect, pickle\nclass A: pass\ndef f(): return 5", number=1)
    said = run("pickle.loads(pickle.dumps(A()))\nprint(inspect.getsource(f))", number=2)
    assert said["out"] == "def f(): return 5\n\n"


@pytest.fixture
def server(tmp_path):
    with BookServer(tmp_path, 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def ask(server, path, body=b"", method="POST", **headers):
    connection = http.client.HTTPConnection(*server.server_address, timeout=300)
    connection.request(method, path, body, {"Authorization": f"token {server.token}"} | headers)
    with connection.getresponse() as reply:
        return reply.status, reply.headers["Location"] or reply.read().decode()


@pytest.mark.parametrize(
    "given", ["", "token ", "token wrong", "token é", "Bearer {}", "token {}x"]
)
def test_without_the_token_no_kernel_starts(server, given, monkeypatch):
    monkeypatch.setattr(server.kernels, "start", lambda: pytest.fail("a kernel was started"))
    for path in ("/_kernels/start", f"/_kernels/start?token={server.token}", "/_kernels/a/run"):
        assert ask(server, path, Authorization=given.format(server.token))[0] == 403
    for path in ("/_work/load", "/_work/save"):
        assert ask(server, path, Authorization=given.format(server.token))[0] == 403


def test_the_server_listens_on_loopback_and_the_browsers_ticket_works_once(server):
    assert server.server_address[0] == "127.0.0.1" and len(server.token) > 40
    ticket = urlsplit(server.ticket_for("zh")).path
    assert server.token not in ticket
    assert ask(server, "/_open/guess", method="GET") == (302, "/")
    assert ask(server, ticket, method="GET") == (302, server.address_of("zh"))
    assert ask(server, ticket, method="GET") == (302, "/")


def test_the_later_version_of_saved_work_wins_and_a_bad_one_costs_nothing(
    server, tmp_path, monkeypatch
):
    def save(entry):
        return ask(server, "/_work/save", json.dumps(entry).encode())[0]

    monkeypatch.setattr(work, "work_dir", lambda: tmp_path / "我的 work")
    later = {"name": "../answer \ud800", "code": "答案", "time": 5}
    assert save(later) == save(later | {"code": None, "time": 4}) == 200
    assert {save(bad) for bad in ([], {}, later | {"time": "6"}, later | {"code": 1})} == {400}
    assert ask(server, "/_work/save", b"[" * 100_000)[0] == 400
    (work.work_dir() / "damaged.json").write_bytes(b"\xff{")
    assert json.loads(ask(server, "/_work/load")[1]) == [later | {"format": 1}]


def test_work_that_was_saved_in_format_1_opens():
    [entry] = work.load(Path(__file__).parent / "work-version-1")
    assert (entry["name"], entry["code"], entry["verdict"]) == ("answer 01a", "# 答案\n", "wrong")


@pytest.mark.parametrize("size", [str(CODE_LIMIT + 1), "-1", "many", "9" * 5000])
def test_a_request_of_a_bad_size_is_refused(server, size):
    assert ask(server, "/_kernels/start", **{"Content-Length": size})[0] == 413


@pytest.mark.slow
def test_a_kernel_obeys_only_the_token_and_makes_way_for_a_newer_one(server, tmp_path, monkeypatch):
    require(importlib.util.find_spec("ipykernel"), "the book extra is not installed")
    monkeypatch.setattr(kernels, "KERNEL_LIMIT", 1)
    mark = tmp_path / "mark"
    cell = json.dumps(asdict(Cell(f"open({str(mark)!r}, 'x').close()\nprint('好')"))).encode()
    path = f"/_kernels/{json.loads(ask(server, '/_kernels/start')[1])['name']}/run"
    assert ask(server, path, cell, Authorization="token wrong")[0] == 403 and not mark.exists()
    events = [json.loads(line) for line in ask(server, path, cell)[1].split("\n") if line]
    assert "".join(event["text"] for event in events) == "好\ndone" and mark.exists()
    assert ask(server, "/_kernels/start")[0] == 200
    assert ask(server, path, cell)[0] == 404


@pytest.mark.slow
def test_a_kernel_refuses_a_top_level_await_and_lives_on():
    require(importlib.util.find_spec("ipykernel"), "the book extra is not installed")

    def said(code):
        return "".join(e["text"] for e in kernel.run(json.dumps(asdict(Cell(code)))) if e)

    with contextlib.closing(kernels.Kernel()) as kernel:
        kernel.start()
        assert said("x = 1\nasync def f(): await f()") == "done"
        refusal = f'  File "<example 1>", line 2\nSyntaxError: {NO_AWAIT}\nfailed'
        assert said("x = 2\nawait f()") == refusal
        assert said("x") == "1\ndone"
