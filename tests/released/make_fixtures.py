"""How the folder 0.1.0 was made. Run it against that release (commit 6c7e5b1) and no other code.

    PYTHONPATH=.:kernels python -m tests.released.make_fixtures

The fixtures stand for what users already have, so a failing test is never mended by making them
again. A later release gets a folder of its own.
"""

import importlib
import inspect
import json
import pickle
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import minigrad as mg
from tests.released import objects
from tests.released.surface import RELEASE, commands, describe, find

MODULES = [
    f"minigrad{name}"
    for name in (
        *("", ".autograd", ".nn", ".nn.functional", ".nn.initializer", ".optimizer"),
        *(".optimizer.lr", ".regularizer", ".io", ".jit", ".viz", ".distributed", ".cuda"),
    )
]
FORMULAS = "adam adamax decay lstm_cell lstm_cell_backward momentum"  # those that the book quotes
OTHER_NAMES = [
    "minigrad.__version__",
    "minigrad.create_parameter()",
    "minigrad.Tensor.register_hook()",
    "minigrad_kernels.cpu.scalars.rational_tanh",
    *(f"minigrad_kernels.formulas.{name}" for name in FORMULAS.split()),
]
NOT_OPERATORS = {"__init__", "__new__", "__init_subclass__", "__post_init__", "__dir__"}
NOT_OPERATORS |= {"__getstate__", "__setstate__", "__setattr__", "__delattr__", "__weakref__"}


def members(cls):
    """The public attributes and the operators that minigrad gives a class."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("minigrad")]
    for name in sorted({name for base in ours for name in vars(base)} - NOT_OPERATORS):
        value = inspect.getattr_static(cls, name)
        is_operator = name.startswith("__") and callable(value)
        if (is_operator or not name.startswith("_")) and type(value).__name__ != "_Trap":
            yield name


def public_names():
    """Map each name to its description. A member that is as in a public base is left out."""
    names = {f"{m}.{name}" for m in MODULES for name in importlib.import_module(m).__all__}
    pages = "".join(page.read_text("utf-8") for page in Path("book/en/api").glob("*.md"))
    names |= set(re.findall(r"(?m)^minigrad\.[\w.]+$", pages)) | set(OTHER_NAMES)
    record = {name: describe(name) for name in names}
    classes = {name: find(name) for name in sorted(names) if isinstance(find(name), type)}
    own = {name: cls for name, cls in classes.items() if name.endswith(f".{cls.__name__}")}
    for name, cls in classes.items():
        bases = [base for base, it in own.items() if it in cls.__mro__[1:]]
        if bases:
            record[f"{name} is a"] = " ".join(bases)
        for member in members(cls):
            inherited = {describe(f"{b}.{member}") for b in bases if hasattr(find(b), member)}
            if {about := describe(f"{name}.{member}")} != inherited:
                record[f"{name}.{member}"] = about
    return record


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.7g}"))


def write_json(name, record):
    """One line for each entry."""
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(record.items())]
    (RELEASE / name).write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def write_pickles(names):
    """Protocol 4 is the default up to Python 3.13, and every numpy 2 reads its arrays."""
    pickles = {name: pickle.dumps(objects.build(name), 4) for name in objects.CASES}
    values = {name: objects.use(name, pickle.loads(data)) for name, data in pickles.items()}
    for name, value in values.items():  # the copy must do what the original does
        assert value == objects.use(name, objects.build(name)), name
    by_name = {}
    for name in sorted(names):
        owner, _, last = name.rpartition(".")
        if not owner.startswith("minigrad_kernels") and " " not in name and "()" not in name:
            is_method = owner == "minigrad.Tensor" and not last.startswith("_")
            if (owner in MODULES or is_method) and callable(find(name)):
                by_name[name] = find(name)
    pickles["by-name"] = pickle.dumps(by_name, 4)
    with zipfile.ZipFile(RELEASE / "pickles.zip", "w") as archive:
        for name, data in pickles.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.pickle"), data, zipfile.ZIP_DEFLATED)
    write_json("values.json", rounded(values))


def write_handout():
    """``private`` and ``submissions`` are inputs. Each answer is a handed-out stub, filled in."""
    handout = RELEASE / "handout"
    shutil.rmtree(handout, ignore_errors=True)
    arguments = ["exercises", handout, "--from", RELEASE / "private", "--lang", "en"]
    subprocess.run([sys.executable, "-m", "minigrad", *arguments], check=True)
    arguments = ["grade", RELEASE / "submissions", "--from", RELEASE / "private", "--lang", "en"]
    arguments += ["--seed", "1", "--csv", RELEASE / "marks.csv"]
    subprocess.run([sys.executable, "-m", "minigrad", *arguments], check=True)


if __name__ == "__main__":
    assert mg.__version__ == RELEASE.name, f"this is minigrad {mg.__version__}"
    mg.set_backend("numpy")
    write_json("names.json", names := public_names())
    write_json("commands.json", commands())
    write_pickles(names)
    write_handout()
