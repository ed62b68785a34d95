"""Run a network once to see what its layers take and give, and leave it as it was."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from minigrad import ops
from minigrad._base import validation
from minigrad._base.dtypes import DTypeLike, to_dtype
from minigrad.autograd import versions
from minigrad.autograd.mode import no_grad
from minigrad.autograd.observer import Observer
from minigrad.hapi.batches import place_of
from minigrad.nn.layer import Layer
from minigrad.static import InputSpec
from minigrad.tensor import Tensor


@contextlib.contextmanager
def probing(net: Layer, saw: Callable[[Layer, tuple[Any, ...], Any], None]) -> Iterator[None]:
    """Call ``saw(layer, inputs, output)`` after each layer, in evaluation mode. Then undo it all.

    A layer of the user's may change its attributes and buffers, or draw numbers, in that mode too.
    """
    if not isinstance(net, Layer):
        raise TypeError(
            f"net must be a Layer object, not {type(net).__name__}. For a Model, give its network."
        )
    with contextlib.ExitStack() as undo:
        undo.enter_context(no_grad())
        undo.enter_context(Observer())  # so that a static function runs its layers and their hooks
        undo.callback(ops.set_rng_state, ops.get_rng_state())
        for x in net._tensors().values():
            if x.stop_gradient:
                undo.callback(_restore_value, x, x.clone(), versions.latest)
        for layer in net.sublayers(include_self=True):
            undo.callback(_restore_attributes, layer, dict(vars(layer)))
            hook = functools.partial(_tell, saw, layer)
            undo.callback(layer.register_forward_post_hook(hook).remove)
        net.eval()
        yield


def _tell(saw: Callable[..., None], layer: Layer, _: Layer, inputs: Any, output: Any) -> None:
    saw(layer, inputs, output)  # a static layer's hook is given the eager one instead


def _restore_value(x: Tensor, value: Tensor, time: int) -> None:
    if versions.last_write(x._data) > time:
        x.set_value(value)


def _restore_attributes(layer: Layer, attributes: dict[str, Any]) -> None:
    vars(layer).clear()
    vars(layer).update(attributes)


def make_inputs(net: Layer, sizes: Any, dtypes: Any) -> list[Any]:
    """Make the arguments of ``forward`` from one size, or from a list of sizes."""
    made = _make(sizes, dtypes, place_of(net))
    return made if isinstance(made, list) else [made]


def _make(size: Any, dtypes: Any, place: str | None) -> Any:
    size = size if isinstance(size, (list, tuple, InputSpec)) else [size]
    if isinstance(size, InputSpec):
        size, dtypes = size.shape, size.dtype if dtypes is None else dtypes
    is_several = any(isinstance(each, (list, tuple, InputSpec)) for each in size)
    count = len(size) if is_several else 1
    dtypes = dtypes if isinstance(dtypes, (list, tuple)) else [dtypes] * count
    if len(dtypes) != count:
        raise ValueError(f"give one dtype, or one for each of the {count} inputs, not {dtypes}")
    if is_several:
        return [_make(each, dtype, place) for each, dtype in zip(size, dtypes, strict=True)]
    return _sample(size, dtypes[0]).to(place)


def _sample(size: Sequence[int | None], dtype: DTypeLike | None) -> Tensor:
    shape = [1 if n is None or n == -1 else n for n in size]
    if sum(n is None or n == -1 for n in size) > 1:
        raise ValueError(
            f"only one size, that of the batch, may be None or -1, but the input size is {size}"
        )
    shape = [validation.count("each size of an input", n) for n in shape]
    return ops.rand(shape, dtype) if to_dtype(dtype).kind == "f" else ops.zeros(shape, dtype)


def shapes(value: Any) -> list[Any]:
    """Give a tensor's shape, and for several a list of shapes."""
    if isinstance(value, (list, tuple, dict)):
        return [shapes(each) for each in (value.values() if isinstance(value, dict) else value)]
    return list(getattr(value, "shape", ()))


def weights(layer: Layer) -> list[Tensor]:
    """List what Paddle counts as parameters: ours, and the running statistics of normalization."""
    statistics = [
        x
        for each in layer.sublayers(include_self=True)
        for name, x in each._own(Tensor).items()
        if name in ("_mean", "_variance") and name in each._buffers
    ]
    return list(dict.fromkeys([*layer.parameters(), *statistics]))


def name_layers(layers: Sequence[Layer]) -> list[str]:
    """Number the layers of each class from 1, as in 'Linear-2'."""
    kinds = [type(layer).__name__ for layer in layers]
    return [f"{kind}-{kinds[: i + 1].count(kind)}" for i, kind in enumerate(kinds)]


def table(rows: Sequence[Sequence[str]], least: Sequence[int]) -> list[str]:
    """Centre the cells in columns of at least these widths, and put a rule under the first row."""
    widths = [max(n, *map(len, column)) for n, *column in zip(least, *rows, strict=True)]
    head, *body = [
        " ".join(f"{cell:^{width}}" for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]
    width = sum(widths) + 5
    return ["-" * width, head, "=" * width, *body, "=" * width]
