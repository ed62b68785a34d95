"""Addition, ReLU and GELU: formulas on single numbers, which one loop applies to arrays."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import float32

from minigrad_kernels.arrays import Array
from minigrad_kernels.cpu import threads
from minigrad_kernels.cpu.buffers import empty
from minigrad_kernels.cpu.compiler import inline, replace
from minigrad_kernels.cpu.memory import plain
from minigrad_kernels.cpu.rows import WORTH_A_THREAD
from minigrad_kernels.cpu.scalars import ZERO, exp
from minigrad_kernels.formulas import HALF, ONE, Real, tanh

# The normal distribution's tail beyond a, over exp(-a * a / 2), as a polynomial in
# t = 1 / (1 + 0.35 a). It is fitted for the least worst relative error, which is 2e-7.
SPREAD, T1, T2, T3, T4 = np.array([0.35, 0.13962172, 0.13985654, 0.11987027, 0.10536456], "f4")
T5, T6, T7, T8, T9 = np.array(
    [-0.022779854, 0.1587062, -0.25531338, 0.14378144, -0.029107518], "f4"
)


def elementwise(formula: Callable[[Real, Real], Real]) -> Callable[..., Array]:
    """Make a function of two like arrays. Its result lies in memory as the first does."""
    inline(formula)

    def loop(part: int, parts: int, y: Array, a: Array, b: Array) -> None:
        for i in threads.flat_piece(len(y), part, parts):
            y[i] = formula(a[i], b[i])

    loop.__qualname__ = formula.__name__  # each gets its own file in the cache
    kernel = threads.threaded(loop)

    def apply(a: Array, b: Array) -> Array:
        if not a.flags.c_contiguous:
            order = sorted(range(a.ndim), key=lambda axis: -abs(a.strides[axis]))
            y = apply(plain(a.transpose(order)), b.transpose(order))
            return y.transpose([*map(order.index, range(a.ndim))])
        y, parts = empty(a.shape, a.dtype), threads.share(a.size, WORTH_A_THREAD)
        kernel(parts, y.ravel(), plain(a).ravel(), plain(b).ravel())
        return y

    # numba's cache key holds a pickle of the formula. By name, that is the same in each process.
    apply.formula = formula  # type: ignore[attr-defined]
    formula.__qualname__ += ".formula"
    return apply


@threads.threaded
def _accumulate(part: int, parts: int, total: Array, term: Array) -> None:
    for i in threads.flat_piece(len(total), part, parts):
        total[i] = total[i] + term[i] if len(term) else ZERO


def accumulate(total: Array, term: Array | None) -> None:
    """Add a term to a plain array, or with none set that to zero."""
    flat = total.ravel()
    parts = threads.share(total.size, WORTH_A_THREAD)
    _accumulate(parts, flat, flat[:0] if term is None else plain(term).ravel())


@elementwise
def add(a: Real, b: Real) -> Real:
    return a + b


@elementwise
def relu(x: Real, _: Real) -> Real:
    return ZERO if x <= ZERO else x  # a NaN stays


@elementwise
def where_nonzero(x: Real, value: Real) -> Real:
    return value if x != ZERO else ZERO


def normal_cdf(x: Real) -> Real:
    """Give the chance that a standard normal number is below x."""
    return 0.5 * math.erfc(-x / math.sqrt(2))


def polynomial_cdf(x: Real) -> Real:
    t = ONE / (ONE + SPREAD * abs(x))
    high = T5 + t * (T6 + t * (T7 + t * (T8 + t * T9)))
    tail = exp(-HALF * x * x) * t * (T1 + t * (T2 + t * (T3 + t * (T4 + t * high))))
    return tail if x < ZERO else ONE - tail


@replace(normal_cdf)
def _normal_cdf(x: Any) -> Any:
    return polynomial_cdf if x == float32 else normal_cdf


@elementwise
def _gelu(x: Real, _: Real) -> Real:
    return x * normal_cdf(x)


@elementwise
def _gelu_slope(x: Real, g: Real) -> Real:
    return g * (normal_cdf(x) + x * exp(-HALF * x * x) * type(x)(1 / math.sqrt(2 * math.pi)))


@inline
def _bend(x: Real, cubic: float) -> Real:
    return type(x)(math.sqrt(2 / math.pi)) * x * (ONE + type(x)(cubic) * x * x)


@elementwise
def _tanh_gelu(x: Real, _: Real) -> Real:
    return HALF * x * (ONE + tanh(_bend(x, 0.044715)))


@elementwise
def _tanh_gelu_slope(x: Real, g: Real) -> Real:
    t = tanh(_bend(x, 0.044715))
    return g * HALF * (ONE + t + (ONE - t * t) * _bend(x, 3 * 0.044715))


def gelu(x: Array, approximate: bool) -> Array:
    """Multiply x by the chance that a normal number is below it, or by a tanh that is close."""
    return (_tanh_gelu if approximate else _gelu)(x, x)


def gelu_backward(dy: Array, x: Array, needed: Sequence[int], approximate: bool) -> tuple[Array]:
    """Give the gradient of x."""
    return ((_tanh_gelu_slope if approximate else _gelu_slope)(x, dy),)
