"""The checks that the recurrent layers and cells share, and the making of their weights."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minigrad import ops
from minigrad._base import validation
from minigrad.nn.initializer import Uniform
from minigrad.nn.layer import Layer
from minigrad.ops.coercion import TensorLike
from minigrad.ops.creation import filled
from minigrad.tensor import Tensor
from minigrad_kernels.layout import Layout, Piece, Weights


def make_layout(gates: int, attrs: Sequence[Any], directions: int = 1, **sizes: int) -> Layout:
    """Check the sizes and the four ``*_attr`` arguments, and lay out the weights."""
    validation.sizes(**sizes)
    kinds = [kind for kind, attr in zip(Weights._fields, attrs, strict=True) if attr is not False]
    if kinds[:2] != ["weight_ih", "weight_hh"]:
        raise ValueError(
            "only a bias can be left out with False. To freeze a weight, "
            "pass minigrad.ParamAttr(trainable=False)."
        )
    counts = {name: int(size) for name, size in sizes.items()}
    return Layout(**counts, directions=directions, biases=tuple(kinds[2:]), gates=gates)


def make_weight(layer: Layer, layout: Layout, piece: Piece, attrs: Sequence[Any]) -> Tensor:
    """Create one parameter. By default its values are uniform between ±1/√H."""
    attr, bound = attrs[Weights._fields.index(piece.kind)], layout.hidden_size**-0.5
    weight: Tensor = layer.create_parameter(
        piece.shape, attr, is_bias=len(piece.shape) == 1, default_initializer=Uniform(-bound, bound)
    )
    return weight


def state_parts(states: Any, names: Sequence[str], what: str) -> Sequence[TensorLike]:
    """Take a state apart into h, or h and c. None has no parts."""
    if states is None:
        return ()
    several = isinstance(states, (tuple, list))
    if len(names) == 2 and not (several and len(states) == 2):
        given = f"{len(states)} items" if several else f"one {type(states).__name__}"
        raise TypeError(f"{what} must be the pair (h, c), not {given}")
    if len(names) == 2 and any(part is None for part in states):
        raise TypeError(f"{what} must be the whole pair (h, c), or None for zeros in both")
    if len(names) == 1 and several and any(isinstance(part, Tensor) for part in states):
        raise TypeError(f"{what} must be the one tensor h; only an LSTM has a pair (h, c)")
    return states if len(names) == 2 else [states]


def checked_state(
    parts: Sequence[Tensor], names: Sequence[str], shape: list[int], axes: str, x: Tensor
) -> Any:
    """Check the parts of a state and put them together. No parts stand for zeros."""
    for name, part in zip(names, parts, strict=False):
        if part.shape != shape:
            raise ValueError(f"the state {name} must have shape {shape}, {axes}, not {part.shape}")
    parts = parts or [filled(shape, 0, x.dtype, x.place)] * len(names)
    return tuple(parts) if len(names) == 2 else parts[0]


def swap_if_batch_major(x: Tensor, time_major: bool) -> Tensor:
    """Turn [B, T, ...] into [T, B, ...], or back. The result is a view."""
    return x if time_major else ops.transpose(x, (1, 0, *range(2, x.ndim)))


def to_sequences(
    x: Tensor, sequence_length: TensorLike | None, time_major: bool
) -> tuple[Tensor, Tensor | None]:
    """Put time first, and make a tensor of the lengths. Their values are checked by an op."""
    if x.ndim < 2 or x.shape[0 if time_major else 1] == 0:
        axes = "[steps, batch, ...]" if time_major else "[batch, steps, ...]"
        raise ValueError(f"inputs must be {axes} with at least one step, not of shape {x.shape}")
    x = swap_if_batch_major(x, time_major)
    if sequence_length is None:
        return x, None
    given = sequence_length
    lengths = given if isinstance(given, Tensor) else Tensor(given, place="cpu")
    if lengths.dtype.kind not in "iu" and lengths.size:
        raise TypeError(f"sequence_length must hold integers, not {lengths.dtype}")
    if lengths.shape != [x.shape[1]]:
        raise ValueError(
            f"sequence_length must have shape {[x.shape[1]]}, one length for each sequence, "
            f"not {lengths.shape}. With time_major={time_major}, the batch is axis {+time_major}."
        )
    return x, lengths
