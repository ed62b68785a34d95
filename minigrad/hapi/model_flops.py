"""``flops``: how many multiplications and additions one forward pass takes."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from minigrad.hapi.batches import leaves
from minigrad.hapi.probe import make_inputs, name_layers, probing, shapes, table, weights
from minigrad.nn.layer import Layer
from minigrad.tensor import Tensor


def _convolution(layer: Any, x: Tensor, y: Tensor) -> int:
    return y.size * int(layer.weight.size // y.shape[1] + (layer.bias is not None))


def _adaptive_pool(layer: Any, x: Tensor, y: Tensor) -> int:
    window = math.prod(n // m for n, m in zip(x.shape[2:], y.shape[2:], strict=True))
    return y.size * (window + 1)


# Paddle's counts, so that a course's figures come out the same.
_COUNTS: dict[str, Callable[[Any, Tensor, Tensor], int]] = {
    "Linear": lambda layer, x, y: y.size * layer.weight.shape[0],
    **dict.fromkeys(("Conv1D", "Conv2D", "Conv2DTranspose"), _convolution),
    **dict.fromkeys(("AdaptiveAvgPool1D", "AdaptiveAvgPool2D"), _adaptive_pool),
    **dict.fromkeys(("BatchNorm", "BatchNorm2D"), lambda layer, x, y: 2 * y.size),
    **dict.fromkeys(("AvgPool1D", "AvgPool2D", "LeakyReLU"), lambda layer, x, y: y.size),
    **dict.fromkeys(("Dropout", "ReLU"), lambda layer, x, y: 0),
}


def flops(
    net: Layer,
    input_size: Sequence[int],
    custom_ops: Mapping[type[Layer], Callable[..., Any]] | None = None,
    print_detail: bool = False,
) -> int:
    """Count the operations of one forward pass. A multiplication with its addition is one.

    As in Paddle, it counts linear layers, convolutions, ``BatchNorm2D``, ``BatchNorm``, average
    pooling and ``LeakyReLU``. It names the layers that it has no count for. An op that ``forward``
    calls by itself is not seen. Like :api:`minigrad.summary`, it leaves the network as it was.

    Args:
        net: The network.
        input_size: The shape of its input, with the batch.
        custom_ops: Maps a class of layer to a function ``count(layer, inputs, output)``, which adds
            to ``layer.total_ops``. That stands for the layer's sublayers too.
        print_detail: Print a row for each layer.

    Returns:
        The count.

    Examples:
        >>> import minigrad as mg
        >>> net = mg.nn.Sequential(mg.nn.Linear(784, 100), mg.nn.Tanh())
        >>> mg.flops(net, [1, 784])
        Counted as 0, unless they are in custom_ops: Tanh
        Total Flops: 78400     Total Params: 78500
        78400
        >>> def count(layer, inputs, output):
        ...     layer.total_ops += output.size
        >>> mg.flops(net, [1, 784], custom_ops={mg.nn.Tanh: count})
        Total Flops: 78500     Total Params: 78500
        78500
    """
    custom = dict(custom_ops or {})
    if not all(isinstance(kind, type) and callable(count) for kind, count in custom.items()):
        raise TypeError(
            f"custom_ops maps classes to functions, as in {{nn.Tanh: count}}, not {custom!r:.200}"
        )
    counts: Counter[Layer] = Counter()
    first_shapes: dict[Layer, list[str]] = {}

    def saw(layer: Any, inputs: tuple[Any, ...], output: Any) -> None:
        x, y = (next(iter(leaves(value)), None) for value in (inputs, output))
        if type(layer) in custom:
            layer.total_ops = 0
            custom[type(layer)](layer, inputs, output)
            counts[layer] += int(layer.total_ops)
        elif count := _built_in(layer):
            counts[layer] += count(layer, x, y)
        elif any(True for _ in layer.children()):
            return
        first_shapes.setdefault(layer, [str(shapes(x)), str(shapes(y))])

    with probing(net, saw):
        net(*make_inputs(net, input_size, None))
    covered = {part for layer in counts for part in layer.sublayers()}
    layers = [layer for layer in first_shapes if layer not in covered]
    if unknown := dict.fromkeys(type(layer).__name__ for layer in layers if layer not in counts):
        print(f"Counted as 0, unless they are in custom_ops: {', '.join(unknown)}")
    if print_detail:
        rows = [["Layer Name", "Input Shape", "Output Shape", "Params", "Flops"]]
        for name, layer in zip(name_layers(layers), layers, strict=True):
            rows.append([name, *first_shapes[layer], str(_size(layer)), str(counts[layer])])
        print(*table(rows, least=[15, 18, 18, 9, 10]), sep="\n")
    total = sum(counts[layer] for layer in layers)
    print(f"Total Flops: {total}     Total Params: {_size(net)}")
    return total


def _built_in(layer: Layer) -> Callable[..., int] | None:
    """A user's class may do anything, whatever its name or its base."""
    kind = type(layer)
    return _COUNTS.get(kind.__name__) if kind.__module__.startswith("minigrad.") else None


def _size(layer: Layer) -> int:
    return sum(x.size for x in weights(layer))
