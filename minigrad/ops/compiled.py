"""Fused ops whose kernels exist only as compiled code for the CPU.

Their composed form runs everywhere else: on small inputs, on a GPU, in the browser, and under a
walk that is being recorded.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from minigrad._base.variable import Variable
from minigrad.autograd.op import Gradients, Op
from minigrad.ops.fused import fused
from minigrad_kernels import backends
from minigrad_kernels.arrays import Array

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


Compiled: TypeAlias = "Callable[..., tuple[Tensor, Any]]"


@dataclass
class Reserve:
    """What a forward kernel leaves for its backward one. It is no tensor, and is never dropped."""

    arrays: list[Array]
    size: int = 0


def takes(worth_compiling: bool, *tensors: Variable | None) -> bool:
    """Tell whether the kernels are to get these tensors: floats of one dtype, none empty."""
    if not worth_compiling and backends.get_backend() != "numba":
        return False
    arrays = [getattr(x, "_data", x) for x in tensors if x is not None]
    return backends.compiled(*arrays) is not None


def compiled(name: str, composed: Callable[..., Any], reads_output: bool = False) -> Compiled:
    """Make an op of the kernels ``NAME`` and ``NAME_backward``. Its outputs are y and the reserve.

    The first takes the inputs and the settings, and gives y, or y and some arrays to keep. The
    second takes dy, the inputs, y if it reads that, those arrays, ``needed`` and the settings.
    """

    def forward(*arrays: Array, **settings: Any) -> tuple[Array, Reserve]:
        result = getattr(backends.package("cpu"), name)(*arrays, **settings)
        y, *kept = result if type(result) is tuple else [result]
        return y, Reserve(kept)

    def run_backward(reserve: Reserve, *arrays: Array, **settings: Any) -> Any:
        kernel = getattr(backends.package("cpu"), f"{name}_backward")
        return kernel(*arrays, *reserve.arrays, **settings)

    backward_op = Op(f"{name}_backward", run_backward)

    def backward(grads: Gradients, ys: Any, xs: Any, needed: Iterable[int], **settings: Any) -> Any:
        read = [*xs, ys[0]] if reads_output else xs
        return backward_op(ys[1], grads[0], *read, needed=tuple(needed), **settings)

    op = fused(name, forward, backward, composed)
    op.reads = None if reads_output else dict.fromkeys(range(3), range(3))
    return op
