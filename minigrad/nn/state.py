"""A layer's state is its parameters and buffers. They are moved, saved and loaded as a whole."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Self

from minigrad._base.dtypes import DTypeLike, to_dtype
from minigrad.autograd.observer import graph_break
from minigrad.nn.loading import load_values
from minigrad.nn.parameter import Parameter
from minigrad.ops.coercion import TensorLike
from minigrad.ops.storage import place_and_dtype
from minigrad.tensor import Tensor

if TYPE_CHECKING:
    from minigrad.nn.layer import Layer


def _move(x: Tensor, place: str | None, dtype: DTypeLike | None) -> None:
    view = x.detach()
    if (moved := view.to(place, dtype)) is not view:
        x.buffer(write=True)  # a graph made before would give x a gradient of the old kind
        x._rebind(moved._data, "Layer.to()")


class _Stateful:
    """The half of Layer that handles its tensors. The other half finds its sublayers."""

    def _tree(self) -> Iterator[tuple[str, Layer]]:
        raise NotImplementedError

    def _tensors(self, saved_only: bool = False) -> dict[str, Tensor]:
        """Find every parameter and buffer, under every path that leads to it."""
        return {
            path + name: x
            for path, layer in self._tree()
            for name, x in layer._own(Tensor).items()
            if isinstance(x, Parameter)
            or (name in layer._buffers and (layer._buffers[name] or not saved_only))
        }

    def to(self, device: str | DTypeLike | None = None, dtype: DTypeLike | None = None) -> Self:
        """Move the parameters, their gradients and the buffers. They stay the same objects.

        Args:
            device: 'cpu', 'gpu' or 'sim'. A dtype may stand here too.
            dtype: 'float32' or 'float64', for those that hold floats.

        Returns:
            This layer.
        """
        graph_break("Layer.to()")
        place, dtype = place_and_dtype(device, dtype)
        if dtype is not None and to_dtype(dtype).kind != "f":
            raise TypeError(f"a layer's dtype must be float32 or float64, not {to_dtype(dtype)}")
        for tensor in self._tensors().values():
            for x in (tensor, tensor.grad):
                if x is not None:
                    _move(x, place, dtype if x.dtype.kind == "f" else None)
        for layer in {id(layer): layer for _, layer in self._tree()}.values():
            layer._moved()
        return self

    def _moved(self) -> None:
        """React to ``to``, which may have given each parameter an array of its own."""

    def state_dict(self) -> dict[str, Tensor]:
        """Map paths to parameters and buffers. They are live: for a snapshot, deepcopy the dict."""
        return self._tensors(saved_only=True)

    def set_state_dict(self, state_dict: Mapping[str, TensorLike]) -> tuple[list[str], list[str]]:
        """Copy values into the parameters and buffers, in place. Keys that do not match warn.

        ``load_dict`` and ``set_dict`` are other names for it.

        Args:
            state_dict: Tensors or ndarrays, by path.

        Returns:
            The keys that are missing, and those that are unexpected.

        Raises:
            ValueError: A value has the wrong shape. Nothing has been written.
        """
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"expected a dict like state_dict(), not {type(state_dict).__name__}")
        own, given = self.state_dict(), dict(state_dict)
        for path, layer in self._tree():
            for alias, name in layer._aliases().items():
                if path + alias in given and path + name in own:
                    own = {path + alias: own[path + name]} | own  # first, so that the name wins
                    given.setdefault(path + name, given[path + alias])
        return load_values(own, given)

    load_dict = set_dict = set_state_dict

    def _aliases(self) -> dict[str, str]:
        """Map other keys that loading accepts to this layer's own."""
        return {}
