"""Old paths of public names. Stored pickles hold them, and users' programs may import them."""

import importlib
import sys

MODULES = {
    "minigrad.autograd.anomaly": "minigrad.autograd.checks.anomaly",
    "minigrad.autograd.checking": "minigrad.autograd.checks.gradcheck",
    "minigrad.conversion": "minigrad._base.conversion",
    "minigrad.dtypes": "minigrad._base.dtypes",
    "minigrad.nn.products": "minigrad.nn.mindspore",
}
NAMES = {
    "minigrad.autograd.op.define_op": "minigrad.autograd.checks.custom",
    "minigrad.nn.convolution.pad": "minigrad.nn.padding",
    "minigrad.ops.reduction.norm": "minigrad.ops.norms",
}


def keep_old_paths() -> None:
    """Make each old path lead to today's module or function."""
    for old, new in MODULES.items():
        parent, _, name = old.rpartition(".")
        sys.modules[old] = importlib.import_module(new)
        setattr(sys.modules[parent], name, sys.modules[old])
    for old, new in NAMES.items():
        module, _, name = old.rpartition(".")
        setattr(sys.modules[module], name, getattr(importlib.import_module(new), name))
