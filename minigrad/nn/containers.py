"""Lists whose items ``parameters()`` can find: they keep them as attributes named 0, 1, 2, ..."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Self

from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Parameter


class _List(Layer):
    _kind: type = Layer

    def __len__(self) -> int:
        return len(self._own(self._kind))

    def __iter__(self) -> Iterator[Any]:
        return iter(self._own(self._kind).values())

    def __getitem__(self, index: int | slice | str) -> Any:
        items: dict[str, Any] = self._own(self._kind)
        if not isinstance(index, slice):
            return items[self._name(index)]
        part: Any = type(self)()
        part.training = self.training
        return part.extend(list(items.values())[index])

    def __setitem__(self, index: int | str, item: Any) -> None:
        self._put(self._name(index), item)

    def _name(self, index: int | str) -> str:
        names = list(self._own(self._kind))
        if isinstance(index, str):
            return index
        if not -len(names) <= index < len(names):
            raise IndexError(f"index {index} is out of range for {len(names)} items")
        return names[index]

    def _put(self, name: str, item: Any) -> None:
        if not isinstance(item, self._kind):
            given = repr(item)
            if isinstance(item, type):
                given = f"the class {item.__name__}; write {item.__name__}(...)"
            raise TypeError(
                f"each item of a {type(self).__name__} must be a {self._kind.__name__} object, "
                f"not {given}"
            )
        self._add(name, item, self._kind)

    def append(self, item: Any) -> Self:
        """Add one item at the end.

        Args:
            item: A layer, or a parameter for a ParameterList.

        Returns:
            This list.
        """
        number = len(self)
        while hasattr(self, str(number)):  # a name given by hand may be a number too
            number += 1
        self._put(str(number), item)
        return self

    def extend(self, items: Iterable[Any]) -> Self:
        """Add several items at the end.

        Args:
            items: Layers, or parameters for a ParameterList.

        Returns:
            This list.
        """
        for item in list(items):
            self.append(item)
        return self


class Sequential(_List):
    """Run layers one after another. It can be indexed, sliced and looped over like a list.

    Args:
        *layers: The layers, in order. A pair gives one a name in place of its number.
        name: A name for the layer.

    Inputs:
        input: The first layer's input.

    Outputs:
        The last layer's output.

    Examples:
        >>> from minigrad import nn
        >>> net = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 10))
        >>> net
        Sequential(
          (0): Linear(in_features=64, out_features=32)
          (1): ReLU()
          (2): Linear(in_features=32, out_features=10)
        )
        >>> net[-1].weight.shape
        [32, 10]
    """

    def __init__(self, *layers: Layer | tuple[str, Layer], name: str | None = None) -> None:
        super().__init__(name)
        for layer in layers:
            if not isinstance(layer, (tuple, list)):
                self.append(layer)
            elif len(layer) != 2 or not isinstance(layer[0], str):
                raise TypeError("give the layers one by one, as in Sequential(*layers)")
            elif layer[0] in vars(self):
                raise ValueError(f"the name {layer[0]!r} is taken; give each layer its own")
            else:
                self._put(*layer)

    def forward(self, input: Any) -> Any:
        x = input
        for layer in self:
            x = layer(x)
        return x


class LayerList(_List):
    """A list of layers that their owner can find. Your own ``forward`` decides how they are used.

    It has the indexing, ``append`` and ``extend`` of :api:`~minigrad.nn.Sequential`.

    Args:
        sublayers: The first items.
        name: A name for the layer.

    Examples:
        >>> from minigrad import nn
        >>> blocks = nn.LayerList(nn.Linear(4, 4) for _ in range(2))
        >>> list(blocks.state_dict())
        ['0.weight', '0.bias', '1.weight', '1.bias']
    """

    def __init__(self, sublayers: Iterable[Layer] | None = None, name: str | None = None) -> None:
        super().__init__(name)
        self.extend(sublayers or ())


class ParameterList(_List):
    """A list of parameters that their owner can find. It works like a LayerList.

    Args:
        parameters: The first items, from :api:`minigrad.create_parameter`.
        name: A name for the layer.

    Examples:
        >>> import minigrad as mg
        >>> scales = mg.nn.ParameterList(mg.create_parameter([n]) for n in (2, 3))
        >>> [p.shape for p in scales.parameters()]
        [[2], [3]]
    """

    _kind = Parameter

    def __init__(
        self, parameters: Iterable[Parameter] | None = None, name: str | None = None
    ) -> None:
        super().__init__(name)
        self.extend(parameters or ())
