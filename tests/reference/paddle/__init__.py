"""Programs that run on Paddle and on minigrad alike, and what Paddle gave for each.

A case takes the framework and a source of seeded inputs, and returns what is to be compared:

    CASES = {"sinh": lambda p, x: p.sinh(x(2, 3))}

Every tensor in the result is compared in shape, dtype and value, and so is the gradient of every
input and parameter. ``NAME.json`` holds the results of ``NAME.py``. To write it, run this where
Paddle is installed:

    python -m tests.reference.paddle NAME
"""

import importlib
import pkgutil
import zlib
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent
AREAS = [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]


def cases_of(area):
    return importlib.import_module(f"{__name__}.{area}").CASES


def _draw(key, shape):
    """RandomState, unlike Generator, promises the same numbers in every release of numpy."""
    return np.random.RandomState(zlib.crc32(key.encode())).uniform(-1.5, 1.5, shape)


class Inputs:
    """Makes the same inputs in either framework, and remembers those that get a gradient."""

    def __init__(self, framework):
        self.framework, self.leaves, self.count = framework, {}, 0

    def array(self, *shape, positive=False):
        self.count += 1
        values = _draw(f"input {self.count}", shape)
        return np.abs(values) + 0.1 if positive else values

    def __call__(self, *shape, positive=False, dtype="float64"):
        return self.leaf(self.array(*shape, positive=positive), dtype)

    def leaf(self, values, dtype="float64"):
        x = self.framework.to_tensor(np.asarray(values, dtype), stop_gradient=False)
        self.leaves[f"input {len(self.leaves)}"] = x
        return x

    def layer(self, layer):
        """Fill a layer's state by the names of its entries, which must therefore be Paddle's."""
        self.count += 1
        for name, x in layer.state_dict().items():
            values = _draw(name, x.shape).astype(x.numpy().dtype) / 2
            x.set_value(np.abs(values) + 0.5 if name.endswith("_variance") else values)
            if not x.stop_gradient:
                self.leaves[f"layer {self.count} {name}"] = x
        return layer


def run(case, framework):
    """Give a case's results and gradients as plain data."""
    framework.set_default_dtype("float64")
    inputs, tensors = Inputs(framework), []
    result = _plain(case(framework, inputs), framework, tensors)
    terms = [
        (y * framework.to_tensor(_draw(f"output {i}", y.shape).astype(y.numpy().dtype))).sum()
        for i, y in enumerate(tensors)
        if not y.stop_gradient and y.numpy().dtype.kind == "f"
    ]
    if terms:
        sum(term.astype("float64") for term in terms).backward()
    grads = {
        name: np.zeros_like(x.numpy()) if x.grad is None else x.grad
        for name, x in inputs.leaves.items()
    }
    return {"result": result, "grads": _plain(grads, framework, [])}


def _plain(value, framework, tensors):
    if isinstance(value, framework.Tensor):
        tensors.append(value)
        value = value.numpy()
    if isinstance(value, np.ndarray):
        flat = value.ravel().tolist()
        if value.dtype.kind == "f":
            flat = [float(f"{number:.{12 if value.itemsize == 8 else 8}g}") for number in flat]
        return {"dtype": value.dtype.name, "shape": list(value.shape), "values": flat}
    if isinstance(value, dict):
        return {key: _plain(item, framework, tensors) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item, framework, tensors) for item in value]
    return value.item() if isinstance(value, np.generic) else value
