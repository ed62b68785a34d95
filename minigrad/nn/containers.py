"""Lists whose items ``parameters()`` can find: they keep them as attributes named 0, 1, 2, ..."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Parameter


class _List(Layer):
    _kind: type = Layer
    _closes_gaps = True  # whether `del` renumbers the later items

    def __len__(self) -> int:
        return len(self._own(self._kind))

    def __iter__(self) -> Iterator[Any]:
        return iter(self._own(self._kind).values())

    def __getitem__(self, index: int | slice | str) -> Any:
        items: dict[str, Any] = self._own(self._kind)
        if not isinstance(index, slice):
            return items[self._name(index)]
        part: Any = type(self)()
        del part[:]  # a subclass may have built items of its own
        part.training = self.training
        return part.extend(list(items.values())[index])

    def __setitem__(self, index: int | str, item: Any) -> None:
        self._put(self._name(index), item)

    def __delitem__(self, index: int | slice | str) -> None:
        names = list(self._own(self._kind))
        for name in names[index] if isinstance(index, slice) else [self._name(index)]:
            if name not in names:
                raise KeyError(name)
            delattr(self, name)
        if self._closes_gaps:
            self._renumber(list(self._own(self._kind).items()))

    def _renumber(self, items: list[tuple[str, Any]]) -> None:
        """Put the items in this order. Each gets the number of its place, unless it has a name."""
        for name, _ in items:
            delattr(self, name)
        for number, (name, item) in enumerate(items):
            setattr(self, str(number) if name.isdecimal() else name, item)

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

    def insert(self, index: int, module: Any) -> Self:
        """Add one item before another. The later items' numbers, and so their paths, go up by 1.

        Args:
            index: The place that it takes; a negative one counts from the end.
            module: A layer, or a parameter for a ParameterList.

        Returns:
            This list.
        """
        if not -len(self) <= operator.index(index) <= len(self):
            raise IndexError(f"index {index} is out of range for {len(self)} items")
        self.append(module)
        items: list[tuple[str, Any]] = list(self._own(self._kind).items())
        items.insert(index, items.pop())
        self._renumber(items)
        return self

    def pop(self, key: int | slice | str) -> Any:
        """Take an item out, as ``del`` does. In a Sequential, the rest keep their paths.

        Args:
            key: Its place or its name, or a slice.

        Returns:
            What was taken out.
        """
        item = self[key]
        del self[key]
        return item


class Sequential(_List):
    """Run layers one after another. It can be indexed, sliced and looped over like a list.

    Args:
        *layers: The layers, in order. A pair gives one a name in place of its number, and a
            dict gives several.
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

    _closes_gaps = False  # as in Paddle, so that a checkpoint still fits the layers that are left

    def __init__(
        self, *layers: Layer | tuple[str, Layer] | Mapping[str, Layer], name: str | None = None
    ) -> None:
        super().__init__(name)
        given: list[Any] = []
        for x in layers:
            given += x.items() if isinstance(x, Mapping) and not isinstance(x, Layer) else [x]
        for layer in given:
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

    It has the indexing, ``append``, ``extend`` and ``pop`` of :api:`~minigrad.nn.Sequential`.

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

    def insert(self, index: int, sublayer: Layer) -> Self:
        """Add one layer before another. The later layers' numbers, and so their paths, go up by 1.

        Args:
            index: The place that it takes; a negative one counts from the end.
            sublayer: The layer.

        Returns:
            This list.
        """
        return super().insert(index, sublayer)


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
