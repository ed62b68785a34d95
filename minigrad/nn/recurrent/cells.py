"""Cells: layers that take one step. A loop of your own, or nn.RNN, carries the state."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from minigrad._base import validation
from minigrad.nn.inputs import aligned
from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Attr
from minigrad.nn.recurrent import checks
from minigrad.ops.coercion import TensorLike
from minigrad.ops.recurrent import steps
from minigrad.ops.recurrent.unroll import State
from minigrad.tensor import Tensor
from minigrad_kernels.layout import Weights


class CellBase(Layer):
    """All that the three cells have in common, which is everything but the step."""

    _gates: ClassVar[int]
    _step: Callable[..., tuple[Tensor, State]]  # (weights, x, state) -> (y, state)
    _states: ClassVar[tuple[str, ...]] = ("h",)
    _shown = ("input_size", "hidden_size")
    weight_ih: Tensor
    weight_hh: Tensor
    bias_ih: Tensor | None
    bias_hh: Tensor | None

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Attr = None,
        weight_hh_attr: Attr = None,
        bias_ih_attr: Attr = None,
        bias_hh_attr: Attr = None,
        *,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        sizes = {"input_size": input_size, "hidden_size": hidden_size}
        layout = checks.make_layout(self._gates, attrs, **sizes)
        self.input_size, self.hidden_size = int(input_size), int(hidden_size)
        made = {p.kind: checks.make_weight(self, layout, p, attrs) for p in layout.pieces}
        self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh = Weights(**made)

    def forward(self, inputs: TensorLike, states: State = None) -> tuple[Tensor, State]:
        parts = checks.state_parts(states, self._states, "states")
        _, x, *parts = aligned(self.weight_ih, inputs, *parts)
        if x.ndim != 2 or x.shape[1] != self.input_size:
            raise ValueError(
                f"{type(self).__name__} expects one step, of shape [batch, {self.input_size}], "
                f"not {x.shape}. To run it over sequences, use nn.RNN(cell)."
            )
        shape = [len(x), self.hidden_size]
        state = checks.checked_state(parts, self._states, shape, "[batch, hidden]", x)
        w = Weights(self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        return self._step(w, x, state)


class LSTMCell(CellBase):
    """One step of :api:`minigrad.nn.LSTM`, for a loop of your own. See :chapter:`12`.

    Args:
        input_size: The number of features in one step of the input.
        hidden_size: H, the number of features in the state.
        weight_ih_attr: How to make the weights on the input: a :api:`minigrad.ParamAttr` or an
            initializer.
        weight_hh_attr: The same, for the weights on the state.
        bias_ih_attr: The same, for the input's bias. False leaves it out.
        bias_hh_attr: The same, for the state's bias. False leaves it out.
        name: A name for the layer.

    Inputs:
        inputs: Floats ``[B, input_size]``.
        states: The pair (h, c), each ``[B, H]``. None stands for zeros.

    Outputs:
        The new h, and the new pair (h, c).

    Attributes:
        weight_ih (Tensor): ``[4H, input_size]``.
        weight_hh (Tensor): ``[4H, H]``.
        bias_ih (Tensor | None): ``[4H]``.
        bias_hh (Tensor | None): ``[4H]``.

    Examples:
        >>> import minigrad as mg
        >>> cell, state = mg.nn.LSTMCell(16, 32), None
        >>> for x in mg.randn([23, 4, 16]):
        ...     y, state = cell(x, state)
        >>> y.shape, len(state)
        ([4, 32], 2)
    """

    _gates, _states = 4, ("h", "c")
    _step = staticmethod(steps.lstm_step)


class GRUCell(CellBase):
    """One step of :api:`minigrad.nn.GRU`, for a loop of your own. See :chapter:`12`.

    Args:
        input_size: The number of features in one step of the input.
        hidden_size: H, the number of features in the state.
        weight_ih_attr: How to make the weights on the input: a :api:`minigrad.ParamAttr` or an
            initializer.
        weight_hh_attr: The same, for the weights on the state.
        bias_ih_attr: The same, for the input's bias. False leaves it out.
        bias_hh_attr: The same, for the state's bias. False leaves it out.
        name: A name for the layer.

    Inputs:
        inputs: Floats ``[B, input_size]``.
        states: h, of shape ``[B, H]``. None stands for zeros.

    Outputs:
        The new h twice: as the output, and as the state.

    Attributes:
        weight_ih (Tensor): ``[3H, input_size]``.
        weight_hh (Tensor): ``[3H, H]``.
        bias_ih (Tensor | None): ``[3H]``.
        bias_hh (Tensor | None): ``[3H]``.

    Examples:
        >>> import minigrad as mg
        >>> y, h = mg.nn.GRUCell(16, 32)(mg.randn([4, 16]))
        >>> y.shape, y is h
        ([4, 32], True)
    """

    _gates = 3
    _step = staticmethod(steps.gru_step)


class SimpleRNNCell(CellBase):
    """One step of :api:`minigrad.nn.SimpleRNN`, for a loop of your own. See :chapter:`11`.

    Args:
        input_size: The number of features in one step of the input.
        hidden_size: H, the number of features in the state.
        activation: 'tanh', or 'relu', under which the state can grow without limit.
        weight_ih_attr: How to make the weights on the input: a :api:`minigrad.ParamAttr` or an
            initializer.
        weight_hh_attr: The same, for the weights on the state.
        bias_ih_attr: The same, for the input's bias. False leaves it out.
        bias_hh_attr: The same, for the state's bias. False leaves it out.
        name: A name for the layer.

    Inputs:
        inputs: Floats ``[B, input_size]``.
        states: h, of shape ``[B, H]``. None stands for zeros.

    Outputs:
        The new h twice: as the output, and as the state.

    Attributes:
        weight_ih (Tensor): ``[H, input_size]``.
        weight_hh (Tensor): ``[H, H]``.
        bias_ih (Tensor | None): ``[H]``.
        bias_hh (Tensor | None): ``[H]``.

    Examples:
        >>> import minigrad as mg
        >>> y, h = mg.nn.SimpleRNNCell(16, 32)(mg.randn([4, 16]), mg.zeros([4, 32]))
        >>> h.shape
        [4, 32]
    """

    _gates = 1

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: Attr = None,
        weight_hh_attr: Attr = None,
        bias_ih_attr: Attr = None,
        bias_hh_attr: Attr = None,
        *,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(input_size, hidden_size, *attrs, name=name)
        self.activation = validation.choice("activation", activation, *steps.ACTIVATIONS)

    def _step(self, w: Weights, x: Tensor, state: State) -> tuple[Tensor, State]:
        return steps.simple_step(w, x, state, self.activation)
