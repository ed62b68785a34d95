"""Copy a kernel's Python function so that, in the copy, ``cuda`` means the simulator.

numba is not patched and the user's function is not changed, so the same kernel can still be
compiled for a real GPU in the same process.
"""

import math
import sys
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from minigrad_kernels.sim import standin

# On a GPU, math.exp(1000) is inf and math.sqrt(-1) is nan, as in numpy. Python's would raise.
_MATH_NAMES = "exp expm1 log log1p log2 log10 sqrt pow sin cos tan sinh cosh tanh asin acos atanh"
_QUIET_MATH = {id(getattr(math, name)): getattr(np, name) for name in _MATH_NAMES.split()}
_IMPORTABLE = ("grid", "gridsize", "syncthreads")


def rebind(function: FunctionType, cuda: Any, extra: dict[str, Any]) -> Callable[..., Any]:
    """Copy a function, and every device function that it reaches, to use this ``cuda``.

    The copies also get the ``extra`` globals.
    """
    swaps: dict[int, Any] = dict(_QUIET_MATH)
    unusable: dict[int, str] = {}
    for real in (standin.cuda, sys.modules.get("numba.cuda") or standin.cuda):
        # `from numba.cuda import ...` works for these functions. The rest would not compile.
        swaps |= {id(getattr(real, name)): getattr(cuda, name) for name in _IMPORTABLE}
        swaps[id(real)] = cuda
        unusable |= {id(vars(real).get(name, real)): name for name in cuda.NAMES}

    def convert(value: Any, names: set[str], inside: tuple[ModuleType, ...] = ()) -> Any:
        if id(value) in swaps:
            return swaps[id(value)]
        if name := unusable.get(id(value)):
            raise TypeError(f"numba cannot compile a kernel that imports {name}: write cuda.{name}")
        if isinstance(value, ModuleType):
            if value is np or value in inside:
                return value
            used = {name: getattr(value, name) for name in names if name in dir(value)}
            inside = (*inside, value)
            return SimpleNamespace(**{k: convert(v, names, inside) for k, v in used.items()})
        is_numbas = type(value).__module__.startswith("numba") and hasattr(value, "py_func")
        if is_numbas or isinstance(value, standin.Kernel):
            return swaps.get(id(value.py_func)) or copy(value.py_func)
        return value

    def copy(original: FunctionType) -> FunctionType:
        names, space = _names(original.__code__), original.__globals__
        new_space = {"__builtins__": space.get("__builtins__"), "__name__": space.get("__name__")}
        new_space |= extra
        cells = tuple(CellType() for _ in original.__closure__ or ())
        new = FunctionType(original.__code__, new_space, None, original.__defaults__, cells)
        new.__kwdefaults__ = original.__kwdefaults__
        swaps[id(original)] = new  # before its names are followed, since it may call itself
        new_space.update({name: convert(space[name], names) for name in names if name in space})
        for cell, old in zip(cells, original.__closure__ or (), strict=True):
            cell.cell_contents = convert(old.cell_contents, names)
        return new

    return copy(function)


def _names(code: CodeType) -> set[str]:
    """Collect the global and attribute names that a function, or one inside it, uses."""
    inner = [_names(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*inner)
