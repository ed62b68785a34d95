"""RNN and BiRNN run any cell over whole sequences."""

from __future__ import annotations

import functools
from typing import Any

from minigrad import ops
from minigrad.autograd.operands import align
from minigrad.nn.layer import Layer
from minigrad.nn.recurrent.checks import swap_if_batch_major, to_sequences
from minigrad.ops.coercion import TensorLike, as_tensor
from minigrad.ops.recurrent.unroll import State, each, real_steps, scan
from minigrad.tensor import Tensor


def _checked_cell(cell: Layer) -> Layer:
    if not isinstance(cell, Layer):
        raise TypeError(
            f"a cell is a layer such as nn.LSTMCell(16, 32), not {cell!r}. "
            "PyTorch's RNN is nn.SimpleRNN here."
        )
    return cell


def _like_weights(layer: Layer, inputs: TensorLike) -> Tensor:
    """Convert inputs as an op would beside the layer's weights. Ids stay integers."""
    x, weights = as_tensor(inputs), layer.parameters()[:1]
    return as_tensor(align(inputs, *weights)[0]) if x.dtype.kind == "f" else x


class RNN(Layer):
    """Run a cell over sequences. The cell may be your own. :chapter:`13` builds this loop.

    Args:
        cell: Called as ``cell(x, state)`` at each step, to give ``(y, state)``. A state is a Tensor
            or a tuple of them, batch first. The cell must take None for zeros.
        is_reverse: Read each sequence from its end. Outputs stay in the order of the inputs.
        time_major: Inputs and outputs are ``[T, B, ...]``.
        name: A name for the layer.

    Inputs:
        inputs: ``[B, T, ...]``.
        initial_states: The cell's first state.
        sequence_length: Integers ``[B]`` from 0 to T, in any order. Later steps are padding: they
            are never read, their outputs are 0, and they leave the state alone. None means T for
            all.
        **kwargs: Passed to the cell at each step.

    Outputs:
        The cell's outputs, ``[B, T, ...]``, and its last state.

    Examples:
        >>> import minigrad as mg
        >>> rnn = mg.nn.RNN(mg.nn.LSTMCell(16, 32), is_reverse=True)
        >>> y, (h, c) = rnn(mg.randn([4, 23, 16]))
        >>> y.shape, h.shape
        ([4, 23, 32], [4, 32])
    """

    def __init__(
        self,
        cell: Layer,
        is_reverse: bool = False,
        time_major: bool = False,
        *,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.cell, self.is_reverse, self.time_major = _checked_cell(cell), is_reverse, time_major

    def forward(
        self,
        inputs: TensorLike,
        initial_states: State = None,
        sequence_length: TensorLike | None = None,
        **kwargs: Any,
    ) -> tuple[Tensor, State]:
        x, lengths = to_sequences(_like_weights(self, inputs), sequence_length, self.time_major)
        step = functools.partial(self.cell, **kwargs)
        y, state = scan(step, x, initial_states, real_steps(lengths, x), self.is_reverse)
        return each(lambda y: swap_if_batch_major(y, self.time_major), y), state


class BiRNN(Layer):
    """Run one cell forward and another backward, and join their outputs. See :chapter:`13`.

    Args:
        cell_fw: The forward cell, as for :api:`minigrad.nn.RNN`.
        cell_bw: The backward cell. It starts at each sequence's own end.
        time_major: Inputs and outputs are ``[T, B, ...]``.
        name: A name for the layer.

    Inputs:
        inputs: ``[B, T, ...]``.
        initial_states: A pair: the first state of each cell.
        sequence_length: Integers ``[B]`` from 0 to T, in any order. Later steps are padding: they
            are never read, their outputs are 0, and they leave the state alone. None means T for
            all.
        **kwargs: Passed to both cells at each step.

    Outputs:
        The two cells' outputs, joined along the last axis, and the pair of their last states.

    Examples:
        >>> import minigrad as mg
        >>> both = mg.nn.BiRNN(mg.nn.GRUCell(16, 32), mg.nn.GRUCell(16, 8))
        >>> y, (h_fw, h_bw) = both(mg.randn([4, 23, 16]))
        >>> y.shape, h_fw.shape, h_bw.shape
        ([4, 23, 40], [4, 32], [4, 8])
    """

    def __init__(
        self, cell_fw: Layer, cell_bw: Layer, time_major: bool = False, *, name: str | None = None
    ) -> None:
        super().__init__(name)
        self.cell_fw, self.cell_bw = _checked_cell(cell_fw), _checked_cell(cell_bw)
        self.time_major = time_major

    def forward(
        self,
        inputs: TensorLike,
        initial_states: State = None,
        sequence_length: TensorLike | None = None,
        **kwargs: Any,
    ) -> tuple[Tensor, State]:
        first = (None, None) if initial_states is None else initial_states
        if not isinstance(first, (tuple, list)) or len(first) != 2:
            raise TypeError("initial_states must be a pair: (cell_fw's state, cell_bw's state)")
        x, lengths = to_sequences(_like_weights(self, inputs), sequence_length, self.time_major)
        real = real_steps(lengths, x)
        y_fw, fw = scan(functools.partial(self.cell_fw, **kwargs), x, first[0], real, False)
        y_bw, bw = scan(functools.partial(self.cell_bw, **kwargs), x, first[1], real, True)
        y = each(lambda *ys: swap_if_batch_major(ops.concat(ys, -1), self.time_major), y_fw, y_bw)
        return y, (fw, bw)
