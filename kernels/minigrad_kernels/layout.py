"""Where each weight of a recurrent network lies in its one flat buffer."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from minigrad_kernels.arrays import Array


class Weights(NamedTuple):
    """One direction of one layer, with G gates. A missing bias is None."""

    weight_ih: Array  # [G H, input]
    weight_hh: Array  # [G H, H]
    bias_ih: Array | None = None  # [G H]
    bias_hh: Array | None = None  # [G H]


class Piece(NamedTuple):
    """One parameter's place in the buffer."""

    layer: int
    direction: int
    kind: str  # a field of Weights
    offset: int
    shape: tuple[int, ...]

    @property
    def stop(self) -> int:
        return self.offset + math.prod(self.shape)


@dataclass(frozen=True)
class Layout:
    """The sizes of a recurrent network, and the layout that follows from them."""

    input_size: int
    hidden_size: int
    num_layers: int = 1
    directions: int = 1
    biases: tuple[str, ...] = ("bias_ih", "bias_hh")
    gates: int = 4  # a GRU has 3 and a simple RNN 1

    @cached_property
    def pieces(self) -> list[Piece]:
        """All weights by layer, direction, then ih before hh; then all biases in that order."""
        pieces: list[Piece] = []
        for kinds in (("weight_ih", "weight_hh"), self.biases):
            for layer in range(self.num_layers):
                for direction in range(self.directions):
                    for kind in kinds:
                        offset = pieces[-1].stop if pieces else 0
                        pieces.append(
                            Piece(layer, direction, kind, offset, self._shape(layer, kind))
                        )
        return pieces

    @property
    def size(self) -> int:
        return self.pieces[-1].stop

    def views(self, flat: Array) -> list[Array]:
        """Cut a buffer into one view for each piece."""
        return [flat[piece.offset : piece.stop].reshape(piece.shape) for piece in self.pieces]

    def layers(self, flat: Array) -> list[list[Weights]]:
        """Group the views by layer, then by direction."""
        groups: list[list[dict[str, Array]]] = [
            [{} for _ in range(self.directions)] for _ in range(self.num_layers)
        ]
        for piece, view in zip(self.pieces, self.views(flat), strict=True):
            groups[piece.layer][piece.direction][piece.kind] = view
        return [[Weights(**views) for views in layer] for layer in groups]

    def _shape(self, layer: int, kind: str) -> tuple[int, ...]:
        gates = self.gates * self.hidden_size
        if kind == "weight_ih":
            return gates, self.input_size if layer == 0 else self.directions * self.hidden_size
        return (gates, self.hidden_size) if kind == "weight_hh" else (gates,)
