"""Notice what a layer holds but ``parameters()`` cannot find. It would silently never train."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from minigrad.nn.parameter import Parameter
from minigrad.tensor import Tensor

if TYPE_CHECKING:
    from minigrad.nn.layer import Layer


_CONTAINERS = (list, tuple, set, dict)


def check(layer: Layer, base: type[Layer], tensors: bool) -> None:
    """Look at the attributes that were assigned, and the containers that grew, since last time.

    ``base`` is the class Layer, whose module imports this one.
    """
    for name, seen in list(layer._watched.items()):
        value: Any = vars(layer).get(name)
        if not isinstance(value, (list, set, dict)):
            _refuse(layer, base, name, value, tensors)
            layer._watched.pop(name, None)
        elif len(value) != seen:
            new = value[seen:] if isinstance(value, list) and len(value) > seen else value
            _refuse(layer, base, name, new, tensors)
            layer._watched[name] = len(value)


def _contents(value: Any, depth: int = 3) -> Iterator[Any]:
    if not isinstance(value, _CONTAINERS):
        yield value
    elif depth:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _contents(item, depth - 1)


def _refuse(layer: Layer, base: type[Layer], name: str, value: Any, tensors: bool) -> None:
    where = f"{type(layer).__name__}.{name}"
    known: set[int] = set()
    for item in _contents(value):
        if isinstance(item, (base, Parameter)):
            known = known or {*map(id, layer.sublayers(True)), *map(id, layer.parameters())}
            if id(item) not in known:
                kind = "Layer" if isinstance(item, base) else "Parameter"
                raise TypeError(
                    f"{where} keeps a {kind} in a plain {type(value).__name__}, where parameters() "
                    f"cannot find it, so it would never be trained or saved. Use nn.{kind}List."
                )
        elif tensors and isinstance(item, Tensor) and item.is_leaf and not item.stop_gradient:
            raise TypeError(
                f"{where} holds a trainable tensor that is no parameter, so it would never be "
                f"trained or saved. Make it with self.create_parameter({item.shape})."
            )
