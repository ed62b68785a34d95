"""Run a little program eagerly and under to_static, and compare.

A program defines ``f``, and may define ``change(i)``, which runs after each call, and
``arguments(i)``. It is compiled afresh for each run, so that the two share no state.
"""

import importlib
import textwrap
import warnings
from dataclasses import dataclass

import numpy as np

import minigrad as mg

FILE = "<program>"
MODULES = """abc array collections contextlib copy dataclasses datetime enum functools heapq
inspect io itertools json math operator os pathlib queue random sys threading time types typing
weakref"""


@dataclass
class Run:
    values: list
    warnings: list[str]
    traces: int


def run(source, static, calls=5, **names):
    space = {name: importlib.import_module(name) for name in MODULES.split()}
    space |= {"__name__": "program", "mg": mg, "nn": mg.nn, "F": mg.nn.functional, "np": np}
    space |= {"Box": type("Box", (), {}), "N": space["types"].SimpleNamespace, **names}
    mg.seed(0)
    exec(compile(textwrap.dedent(source).strip(), FILE, "exec"), space)
    f = mg.jit.to_static(space["f"]) if static else space["f"]
    arguments = space.get("arguments", lambda i: [mg.ones([1])])
    values = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for i in range(calls):
            values.append(f(*arguments(i)).tolist())
            space.get("change", id)(i)
    traces = len(getattr(f, "_static", f)._entries) if static else 0
    return Run(values, [str(warning.message) for warning in caught], traces)


def compare(source, **options):
    """Check that static equals eager, and give the static run."""
    eager, static = run(source, False, **options), run(source, True, **options)
    assert static.values == eager.values
    return static


def split(text):
    """Cut a text into programs, each of which starts with a line ``## its name``."""
    return dict(part.split("\n", 1) for part in text.split("## ")[1:])
