"""Going back to an earlier example gives what a fresh run would, and runs as little as it can."""

import json
import os
from dataclasses import asdict

import pytest

from minigrad.book.live import console, objects, snapshots
from minigrad.book.live.cells import Cell
from minigrad.doctools.run.isolation import isolated

START = "import collections, functools, os, random, warnings\nimport numpy as np, minigrad as mg\n"
LEAF = "w = mg.to_tensor([1.0, 2.0], stop_gradient=False)\n"

# What an example makes, what a later one does to it, and how to look at it.
RESTORED = {
    "name": ("x = 1", "x = x / 100; y = 2", "x, 'y' in dir()"),
    "left-over zip": ("p = zip([1, 2], (3, 4, 5)); a = list(p)", "a.pop()", "a, list(p)"),
    "our module": ("from minigrad import tensor as t; a = 1", "a = 2", "a, t.__name__"),
    "deleted": ("x = 1", "del x", "x"),
    "containers": (
        "a = [[1], {2}, {3: 4}, bytearray(1), collections.deque([5], 2)]",
        "a[0] += [2]; a[1].clear(); a[2][3] = 0; a[3][0] = 7; a[4].extend([1, 2]); a.pop()",
        "a",
    ),
    "order": ("d = collections.OrderedDict(a=1, b=2)", "d.move_to_end('a')", "d"),
    "counter": ("c = collections.Counter('aab')", "c.update('bz')", "c"),
    "default": ("d = collections.defaultdict(list)", "d[1].append(2)", "d"),
    "view": ("a = np.arange(4.0); v = a[::2]; del a", "v.base[:] = 9", "v, v.base"),
    "read-only": ("a = np.zeros(2)", "a[0] = 1; a.flags.writeable = False", "a.fill(3), a"),
    "closure": (
        "def make(n):\n    def f():\n        nonlocal n\n        n += 1\n        return n\n"
        "    return f\nf = make(0)",
        "f()",
        "f()",
    ),
    "argument": ("def f(seen=[]): seen.append(1); return seen", "f(); f.a = 1", "f(), vars(f)"),
    "method": ("add = [].append; p = functools.partial(len, add.__self__)", "add(1)", "p()"),
    "class": ("class A: n = 1\na = A()", "A.n = 2; A.m = a.k = 3", "a.n, dir(a)[-2:]"),
    "hidden class": ("a = type('A', (), {'n': [1]})()", "a.n.append(2)", "a.n"),
    "slots": ("class A: __slots__ = 'a', 'b'\na = A(); a.a = 1", "a.a = a.b = 2", "a.a, a.b"),
    "tuple": ("t = collections.namedtuple('T', 'a')([1])", "t.a.append(2)", "t"),
    "generators": (
        "r = np.random.default_rng(0), np.random.RandomState(0), random.Random(0)",
        "[each.random() for each in r]",
        "[each.random() for each in r]",
    ),
    "seeds": (
        "mg.seed(0); np.random.seed(0); random.seed(0)",
        "mg.rand([1]), np.random.rand(), random.random()",
        "mg.rand([1]), np.random.rand(), random.random()",
    ),
    "graph": (LEAF + "y = (w * w).sum()", "y.backward()", "y.backward(), w.grad"),
    "write": (LEAF + "y = (w * w).sum()", "with mg.no_grad(): w -= 1", "y.backward(), w.grad"),
    "earlier write": (
        LEAF + "y = (w * w).sum()\nwith mg.no_grad(): w -= 1",
        "with mg.no_grad(): w -= 1",
        "y.backward()",
    ),
    "training": (
        "mg.seed(0); net = mg.nn.LSTM(2, 3); x = mg.rand([1, 4, 2])\n"
        "opt = mg.optimizer.Adam(0.1, parameters=net.parameters())\n"
        "def step(): net(x)[0].sum().backward(); opt.step(); opt.clear_grad()\nstep()",
        "step(); net.eval()",
        "step(), net(x)[0], net.training",
    ),
    "names": ("", "mg.nn.Linear(1, 1)", "mg.nn.Linear(1, 1).weight.name"),
    "settings": (
        "np.set_printoptions(precision=2)",
        "mg.set_default_dtype('float64'); mg.set_grad_enabled(False); mg.set_device('sim')\n"
        "np.set_printoptions(precision=5); np.seterr(all='raise'); os.environ['A_B'] = '1'\n"
        "warnings.simplefilter('error')",
        "mg.ones([1]) / 3, mg.is_grad_enabled(), np.geterr(), os.getenv('A_B'),warnings.filters[0]",
    ),
    "patches": (
        "",
        "mg.Tensor.__add__ = mg.Tensor.__mul__; mg.exp = mg.log; np.pi = 3; mg.Tensor.new = 1",
        "mg.exp(mg.ones([1]) + 2), np.pi, hasattr(mg.Tensor, 'new')",
    ),
    "files": (
        "os.mkdir('d')\nwith open('d/a', 'w') as f: f.write('old')",
        "os.remove('d/a'); os.makedirs('d/a/e'); open('b', 'w').close(); os.chdir('d')",
        "os.listdir(), np.fromfile('d/a', 'u1')",
    ),
    "module": (
        "",
        "with open('helper.py', 'w') as f: f.write('n = 1')\nimport helper",
        "import helper",
    ),
    "source": ("import inspect\ndef f(): return 1", "", "inspect.getsource(f)"),
}
RUN_AGAIN = {
    "zip": ("p = zip([1, 1], (1, 1))", "next(p)", "list(p)"),
    "map": ("p = map(abs, [1, 2])", "list(p)", "list(p)"),
    "count": ("import itertools; c = itertools.count()", "next(c)", "next(c)"),
    "generator": ("g = (i for i in range(9))", "next(g)", "next(g)"),
    "iterator": ("i = iter([1, 2])", "next(i)", "next(i)"),
    "cache": ("f = functools.cache(abs)", "f(1)", "f.cache_info()"),
    "objects": ("a = np.array([[], None], object)", "a[0].append(1)", "a"),
    "resized": ("a = np.zeros(4)", "a.resize(2, 2)", "a"),
    "lifetime": ("import weakref\nx = mg.ones([1]); r = weakref.ref(x)", "", "del x\nr()"),
}


class Page:
    """Asks for what the page's script would."""

    def __init__(self, folder):
        self.events = []
        self.console = console.Console(lambda *event: self.events.append(event), folder)

    def ask(self, request):
        self.events.clear()
        self.console.run(json.dumps(request))
        return "".join(text for _, text in self.events)

    def run(self, *codes):
        """Give what the last example shows, and how many examples had to run."""
        history = list(enumerate(codes, 1))
        start = int(self.ask({"resume": history[:-1]}).removesuffix("done"))
        said = [self.ask(asdict(Cell(code, number=n))) for n, code in history[start:]]
        assert all(text.endswith("done") for text in said[:-1]), said
        return said[-1], len(said)


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setattr(console.pictures, "set_up", lambda show: None)
    with isolated(tmp_path):
        page = Page(tmp_path)
        yield page
        page.ask({"resume": []})


@pytest.mark.parametrize("case", RESTORED | RUN_AGAIN)
def test_whatever_a_later_example_did_is_undone(page, case):
    make, change, look = (RESTORED | RUN_AGAIN)[case]
    fresh, _ = page.run(START + make, look)
    assert page.run(START + make, change)[0].endswith("done")
    assert page.run("def f(): return 'another first example'")[1] == 1
    assert page.run(START + make, look) == (fresh, 1 if case in RESTORED else 2)
    assert page.run(START + make, look)[0] == fresh


def test_only_the_examples_from_the_edited_one_on_run_again(page):
    assert page.run("a = [1]", "a += [2]", "a += [3]", "a") == ("[1, 2, 3]\ndone", 4)
    assert page.run("a = [1]", "a += [2]", "a += [4]", "a") == ("[1, 2, 4]\ndone", 2)
    assert page.run("a = [1]", "a += [2]", "a += [3]", "a") == ("[1, 2, 3]\ndone", 1)


@pytest.mark.parametrize("ending", ["1 / 0", "raise KeyboardInterrupt"])
def test_a_run_that_ends_half_way_leaves_nothing(page, ending):
    page.run("a = [1]", f"a += [2]\n{ending}")
    assert page.run("a = [1]", "a") == ("[1]\ndone", 1)


def test_an_example_that_stands_alone_neither_sees_nor_moves_the_pages_state(page):
    first = START + "mg.seed(0); mg.set_default_dtype('float64'); i = iter([1])"
    fresh, _ = page.run(first, "mg.rand([1])")
    page.run(first)
    alone = Cell(START + "mg.rand([9]).dtype.name, 'i' in dir()", alone=True)
    assert page.ask(asdict(alone)) == "('float32', False)\ndone"
    assert page.run(first, "mg.rand([1])") == (fresh, 1)


def test_snapshots_keep_to_their_limits_and_the_page_still_runs(page, monkeypatch):
    monkeypatch.setattr(snapshots, "MEMORY_LIMIT", 20_000)
    monkeypatch.setattr(objects, "OBJECT_LIMIT", 100)
    first = START + "a = np.zeros(1000)"
    page.run(first, "b = 1", "c = 1", "d = 1")
    assert page.run(first, "a[0]")[1] == 1  # an array that did not change was kept once
    page.run(first, "a += 1", "a += 1", "a += 1")
    assert page.run(first, "float(a[0])") == ("0.0\ndone", 2)
    many = "a = [[] for _ in range(200)]"
    page.run(many, "a.pop()")
    assert page.run(many, "len(a)") == ("200\ndone", 2)


@pytest.mark.skipif(os.name == "nt", reason="a link needs rights")
def test_going_back_deletes_nothing_that_a_link_leads_to(page, tmp_path_factory):
    (mine := tmp_path_factory.mktemp("mine") / "notes.txt").write_bytes(b"kept")
    page.run(START, f"os.symlink({str(mine.parent)!r}, 'link')")
    assert page.run(START, "os.listdir()")[0] == "[]\ndone" and mine.read_bytes() == b"kept"
