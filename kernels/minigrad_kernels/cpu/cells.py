"""One step of one sequence, for each kind of recurrent layer, on rows of numbers.

Forward, z holds the weighted sums. A cell advances h and c, overwrites z with its gates, and puts
into ``kept`` what else backward needs. Backward, it fills dz.

The GRU takes weight_hh's sums apart, in zh, and fills dzh for them. It also leaves in dh the part
of the old h's gradient that does not pass through weight_hh.
"""

from collections.abc import Callable
from typing import NamedTuple

from minigrad_kernels import formulas
from minigrad_kernels.arrays import Array
from minigrad_kernels.cpu.compiler import inline
from minigrad_kernels.cpu.scalars import ZERO, flush
from minigrad_kernels.formulas import ONE, tanh


@inline
def _gates(z: Array, n: int) -> tuple[Array, ...]:
    return z[:n], z[n : 2 * n], z[2 * n : 3 * n], z[3 * n :]


@inline
def lstm(z: Array, zh: Array, h: Array, c: Array, kept: Array) -> None:
    i, f, g, o = _gates(z, len(h))
    for j in range(len(h)):
        kept[j] = c[j]
        h[j], c[j], i[j], f[j], g[j], o[j] = formulas.lstm_cell(i[j], f[j], g[j], o[j], c[j])


@inline
def lstm_backward(
    dz: Array, dzh: Array, dh: Array, dc: Array, z: Array, kept: Array, h: Array
) -> None:
    i, f, g, o = _gates(z, len(h))
    dzi, dzf, dzg, dzo = _gates(dz, len(h))
    for j in range(len(h)):  # a vanishing gradient would pass through the subnormal numbers
        c = f[j] * kept[j] + i[j] * g[j]
        dzi[j], dzf[j], dzg[j], dzo[j], dc[j] = formulas.lstm_cell_backward(
            flush(dh[j]), flush(dc[j]), i[j], f[j], g[j], o[j], kept[j], c
        )


@inline
def gru(z: Array, zh: Array, h: Array, c: Array, kept: Array) -> None:
    r, u, n, _ = _gates(z, len(h))
    hr, hu, hn, _ = _gates(zh, len(h))
    for j in range(len(h)):
        kept[j] = hn[j]
        h[j], r[j], u[j], n[j] = formulas.gru_cell(r[j] + hr[j], u[j] + hu[j], n[j], hn[j], h[j])


@inline
def gru_backward(
    dz: Array, dzh: Array, dh: Array, dc: Array, z: Array, kept: Array, h: Array
) -> None:
    r, u, n, _ = _gates(z, len(h))
    (dzr, dzu, dzn, _), dhn = _gates(dz, len(h)), dzh[2 * len(h) :]
    for j in range(len(h)):
        dzr[j], dzu[j], dzn[j], dhn[j], dh[j] = formulas.gru_cell_backward(
            flush(dh[j]), r[j], u[j], n[j], kept[j], h[j]
        )
    for j in range(2 * len(h)):
        dzh[j] = dz[j]


@inline
def simple(z: Array, zh: Array, h: Array, c: Array, kept: Array) -> None:
    for j in range(len(h)):
        h[j] = z[j] = tanh(z[j])


@inline
def simple_backward(
    dz: Array, dzh: Array, dh: Array, dc: Array, z: Array, kept: Array, h: Array
) -> None:
    for j in range(len(h)):
        dz[j] = flush(dh[j]) * (ONE - z[j] * z[j])


@inline
def rectified(z: Array, zh: Array, h: Array, c: Array, kept: Array) -> None:
    for j in range(len(h)):
        h[j] = z[j] = formulas.maximum(z[j], ZERO)


@inline
def rectified_backward(
    dz: Array, dzh: Array, dh: Array, dc: Array, z: Array, kept: Array, h: Array
) -> None:
    for j in range(len(h)):
        dz[j] = flush(dh[j]) if z[j] != ZERO else ZERO


class Cell(NamedTuple):
    forward: Callable[..., None]
    backward: Callable[..., None]
    keeps: bool = False  # it uses ``kept``
    apart: bool = False  # it uses zh and dzh


KINDS = {
    "lstm": Cell(lstm, lstm_backward, keeps=True),
    "gru": Cell(gru, gru_backward, keeps=True, apart=True),
    "tanh": Cell(simple, simple_backward),
    "relu": Cell(rectified, rectified_backward),
}
