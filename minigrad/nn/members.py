"""Paddle keeps a layer's sublayers and parameters in two dicts. Here those are live views."""

from __future__ import annotations

from collections.abc import Callable, Iterator, MutableMapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from minigrad.nn.layer import Layer


class _View(MutableMapping[str, Any]):
    """The attributes of one type, by name. Writing to it writes to the layer."""

    def __init__(self, layer: Layer, kind: type) -> None:
        self._layer, self._kind = layer, kind

    def __getitem__(self, name: str) -> Any:
        if not isinstance(member := vars(self._layer).get(name), self._kind):
            raise KeyError(name)
        return member

    def __setitem__(self, name: str, member: Any) -> None:
        self._layer._add(name, member, self._kind)

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        delattr(self._layer, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.copy())

    def __len__(self) -> int:
        return len(self.copy())

    def __repr__(self) -> str:
        return repr(self.copy())

    def copy(self) -> dict[str, Any]:
        return self._layer._own(self._kind)

    # A dict's own views can be reversed, and those of a Mapping cannot.

    def __reversed__(self) -> Iterator[str]:
        return reversed(self.copy())

    def keys(self) -> Any:
        return self.copy().keys()

    def values(self) -> Any:
        return self.copy().values()

    def items(self) -> Any:
        return self.copy().items()


class Members:
    """A class attribute that gives a view. Unlike a property, it yields to a layer's own attribute.

    ``kind`` is a function, because the class Layer does not exist until its body has run.
    """

    def __init__(self, kind: Callable[[], type]) -> None:
        self._kind = kind

    def __get__(self, layer: Layer | None, owner: type) -> Any:
        return self if layer is None else _View(layer, self._kind())
