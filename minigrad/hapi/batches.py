"""Turn what ``Model`` is given into batches, and a batch into the arguments of a network."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from minigrad._base.caller import warn
from minigrad.distributed import DataParallel
from minigrad.io import DataLoader, Dataset
from minigrad.nn.layer import Layer
from minigrad.nn.mindspore import Cell
from minigrad.tensor import Tensor

Data: TypeAlias = Dataset | Iterable[Any]


def to_batches(name: str, data: Data | None, batch_size: int, **options: Any) -> Iterable[Any]:
    """Give a data set a loader. Anything else that can be gone through holds batches already."""
    if isinstance(data, Dataset) or (
        hasattr(data, "__getitem__") and not hasattr(data, "__iter__")
    ):
        return DataLoader(data, batch_size=batch_size, **options)  # type: ignore[arg-type]
    if not isinstance(data, Iterable) or isinstance(data, (str, Mapping)):
        raise TypeError(
            f"{name} must be a Dataset, a DataLoader or a list of batches, not "
            f"{type(data).__name__}"
        )
    if not isinstance(data, DataLoader) and (batch_size != 1 or options.get("drop_last")):
        warn(
            f"each item of {name}, a {type(data).__name__}, is taken as a whole batch. If they are "
            "samples, pass io.DataLoader(samples, batch_size=...) or io.TensorDataset([x, y])."
        )
    return data


def length(batches: Any) -> int | None:
    """Count the batches, unless only going through them would tell."""
    try:
        return len(batches)
    except (TypeError, NotImplementedError):
        return None


def to_list(value: Any) -> list[Any]:
    """Read an argument that is none, one or several."""
    if value is None:
        return []
    return list(value) if isinstance(value, (list, tuple)) else [value]


def leaves(value: Any) -> list[Any]:
    """Flatten lists, tuples and dicts. As in Paddle, a dict goes by its sorted keys."""
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value, key=lambda key: (type(key).__name__, key))]
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def samples_in(fields: list[Any]) -> int:
    """Read the size of a batch from the first of its fields that has an axis."""
    return next((int(x.shape[0]) for x in fields if len(getattr(x, "shape", ()))), 1)


def count_inputs(network: Layer) -> int | None:
    """Count the positional arguments of ``forward``, unless it takes any number."""
    if isinstance(network, DataParallel):
        return count_inputs(network._layers)
    forward = network.construct if isinstance(network, Cell) else network.forward
    kinds = [parameter.kind for parameter in inspect.signature(forward).parameters.values()]
    if inspect.Parameter.VAR_POSITIONAL in kinds:
        return None
    return sum(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds)


def place_of(network: Layer) -> str | None:
    """Name the device of a network's parameters, if it has any."""
    return next(
        (x.place for _, layer in network._tree() for x in layer._own(Tensor).values()), None
    )


def to_tensors(values: Any, place: str | None) -> list[Tensor]:
    """Bring one value or several to a device, cut off from any graph."""
    return [
        x.detach().to(place) if isinstance(x, Tensor) else Tensor(x, place=place)
        for x in to_list(values)
    ]


def to_arrays(value: Any) -> Any:
    """Copy each tensor, however deep in lists, tuples and dicts, to an ndarray."""
    if isinstance(value, Mapping):
        return {key: to_arrays(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [to_arrays(item) for item in value]
    return value.numpy() if isinstance(value, Tensor) else value
