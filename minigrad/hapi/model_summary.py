"""``summary``: a table of a network's layers, with their shapes and parameters."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minigrad._base.dtypes import DTypeLike
from minigrad.hapi.batches import leaves
from minigrad.hapi.probe import make_inputs, name_layers, probing, shapes, table, weights
from minigrad.nn.containers import Sequential
from minigrad.nn.layer import Layer
from minigrad.static import InputSpec
from minigrad.tensor import Tensor

InputSize: TypeAlias = int | InputSpec | Sequence[Any]


class _Call(NamedTuple):
    inputs: list[Any]
    output: list[Any]
    megabytes: float  # of the output


def summary(
    net: Layer,
    input_size: InputSize | None = None,
    dtypes: DTypeLike | Sequence[DTypeLike] | None = None,
    input: Any = None,
) -> dict[str, int]:
    """Print each layer's shapes and its number of parameters, from one run of the network.

    The run changes nothing: not the mode, the running statistics or the next random numbers.
    A layer that is called several times is listed once, with the shapes of its first call.

    Args:
        net: The network.
        input_size: A shape such as ``(1, 3, 32, 32)``, or an :api:`~minigrad.static.InputSpec`; or
            a list with one for each argument of ``forward``. A batch size of None or -1 stands for
            1.
        dtypes: The element type of the inputs, or a list with one for each. None is the spec's, or
            the default float dtype.
        input: The one argument to call the network with, in place of made-up inputs.

    Returns:
        'total_params' and 'trainable_params'. A shared parameter counts once, and the running
        statistics of batch normalization count as not trainable.

    Examples:
        >>> import minigrad as mg
        >>> net = mg.nn.Sequential(mg.nn.Linear(784, 100), mg.nn.ReLU(), mg.nn.Linear(100, 10))
        >>> mg.summary(net, (None, 784))
        ---------------------------------------------------------------------------
         Layer (type)       Input Shape          Output Shape         Param #
        ===========================================================================
           Linear-1          [[1, 784]]            [1, 100]           78,500
            ReLU-1           [[1, 100]]            [1, 100]              0
           Linear-2          [[1, 100]]            [1, 10]             1,010
        ===========================================================================
        Total params: 79,510
        Trainable params: 79,510
        Non-trainable params: 0
        ---------------------------------------------------------------------------
        Input size (MB): 0.00
        Forward/backward pass size (MB): 0.00
        Params size (MB): 0.30
        Estimated Total Size (MB): 0.31
        ---------------------------------------------------------------------------
        <BLANKLINE>
        {'total_params': 79510, 'trainable_params': 79510}
    """
    if input_size is None and input is None:
        raise ValueError("summary needs an input_size, such as (1, 3, 32, 32), or an input")
    calls: dict[Layer, _Call] = {}  # a layer comes after those that it calls

    def saw(layer: Layer, inputs: tuple[Any, ...], output: Any) -> None:
        calls.setdefault(layer, _Call(shapes(inputs), shapes(output), _megabytes(output)))

    with probing(net, saw):
        inputs = make_inputs(net, input_size, dtypes) if input is None else [input]
        net(*inputs)
        everything, counts = weights(net), _rows(net, calls)
    rows = [["Layer (type)", "Input Shape", "Output Shape", "Param #"]]
    for name, (layer, count) in zip(name_layers(list(counts)), counts.items(), strict=True):
        rows.append([name, str(calls[layer].inputs), str(calls[layer].output), f"{count:,}"])
    total = sum(x.size for x in everything)
    trainable = sum(x.size for x in everything if not x.stop_gradient)
    sizes = {
        "Input size": _megabytes(inputs),
        "Forward/backward pass size": 2 * sum(calls[layer].megabytes for layer in counts),
        "Params size": _megabytes(everything),
    }
    sizes["Estimated Total Size"] = sum(sizes.values())
    rule, *lines = table(rows, least=[15, 20, 20, 15])
    lines += [f"Total params: {total:,}", f"Trainable params: {trainable:,}"]
    lines += [f"Non-trainable params: {total - trainable:,}", rule]
    lines += [f"{what} (MB): {size:.2f}" for what, size in sizes.items()]
    print(rule, *lines, rule, "", sep="\n")
    return {"total_params": total, "trainable_params": trainable}


def _rows(net: Layer, called: Iterable[Layer]) -> dict[Layer, int]:
    """Count each parameter for the first layer that holds it, so that the rows add up."""
    counted: set[Tensor] = set()
    rows: dict[Layer, int] = {}
    for layer in called:
        if isinstance(layer, Sequential) and layer is not net:
            continue
        own = [x for x in weights(layer) if x not in counted]
        counted.update(own)
        if layer is not net or own or not rows:
            rows[layer] = sum(x.size for x in own)
    return rows


def _megabytes(value: Any) -> float:
    arrays = [x for x in leaves(value) if isinstance(x, (Tensor, np.ndarray))]
    return float(sum(x.size * x.dtype.itemsize for x in arrays) / 2**20)
