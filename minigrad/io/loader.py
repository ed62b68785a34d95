"""Cut a data set into batches: choose the positions, fetch the samples, stack them."""

import copy
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set, Sized
from typing import Any

import numpy as np

from minigrad import ops
from minigrad._base import validation
from minigrad.autograd.observer import graph_break
from minigrad.io._samples import unify
from minigrad.io.dataset import Dataset, TensorDataset
from minigrad.ops.random import generator
from minigrad.tensor import Tensor


class BatchSampler:
    """Lists the positions in each batch of one epoch."""

    def __init__(self, dataset: Sized, batch_size: int, shuffle: bool, drop_last: bool) -> None:
        validation.sizes(batch_size=batch_size)
        self.dataset, self.batch_size = dataset, int(batch_size)
        self.shuffle, self.drop_last = shuffle, drop_last

    def __len__(self) -> int:
        whole, rest = divmod(len(self.dataset), self.batch_size)
        return whole + (rest > 0 and not self.drop_last)

    def __iter__(self) -> Iterator[list[int]]:
        graph_break("going through a DataLoader (pass its batches in)")
        count, size = len(self.dataset), self.batch_size
        order = generator.permutation(count).tolist() if self.shuffle else list(range(count))
        return (order[i * size : (i + 1) * size] for i in range(len(self)))


class DataLoader:
    """Go through a data set in batches. Each ``for`` loop over it is one epoch.

    A batch has the form of one sample, with a new first axis on each number or array in it.
    A named tuple keeps its class, and any other tuple becomes a list. Samples of several dtypes
    take the widest float among them; an integer that it would round, or a masked element, is
    refused.
    ``len(loader)`` is the number of batches. :chapter:`6` trains with it.

    Args:
        dataset: The samples. A plain list will do.
        batch_sampler: Lists the positions in each batch, in place of the next three arguments.
        batch_size: The number of samples in a batch.
        shuffle: Take the samples in a new random order in each epoch. :api:`minigrad.seed` makes
            the orders repeatable.
        drop_last: Leave out a last batch that is not full, so that all batches have one shape.
        collate_fn: Makes a batch from a list of samples, in place of stacking them: to pad
            sequences, say. The ndarrays that it returns become tensors.
        num_workers: Must be 0: samples are read in this process.

    Attributes:
        dataset (Dataset | Sequence[Any]): The samples.
        batch_sampler (Iterable[Sequence[int]]): The positions in each batch.

    Examples:
        >>> import minigrad as mg
        >>> digits = mg.io.TensorDataset(mg.io.load_digits('train'))
        >>> loader = mg.io.DataLoader(digits, batch_size=32, shuffle=True)
        >>> images, labels = next(iter(loader))
        >>> len(loader), images.shape, labels.shape
        (46, [32, 64], [32])
    """

    def __init__(
        self,
        dataset: Dataset | Sequence[Any],
        *,
        batch_sampler: Iterable[Sequence[int]] | None = None,
        batch_size: int = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        num_workers: int = 0,
    ) -> None:
        if not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")):
            raise TypeError(
                f"a data set has __len__ and __getitem__, and a {type(dataset).__name__} does not. "
                "Make a list of it, or subclass minigrad.io.Dataset."
            )
        if isinstance(dataset, tuple) and dataset and all(isinstance(x, Tensor) for x in dataset):
            raise TypeError("to take batches from tensors, wrap them: TensorDataset([x, y])")
        if num_workers != 0:
            raise ValueError(f"num_workers must be 0, not {num_workers!r}: there are no workers")
        if batch_sampler is None:
            batch_sampler = BatchSampler(dataset, batch_size, shuffle, drop_last)
        elif batch_size != 1 or shuffle or drop_last:
            raise ValueError("with a batch_sampler, leave out batch_size, shuffle and drop_last")
        self.dataset, self.batch_sampler, self._collate_fn = dataset, batch_sampler, collate_fn

    def __len__(self) -> int:
        return len(self.batch_sampler)  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[Any]:
        # Not map(), which would take a StopIteration from the data set for the end of the epoch.
        return (self._fetch(positions) for positions in self.batch_sampler)

    __call__ = __iter__  # Paddle's tutorials write `for batch in loader():`

    def _fetch(self, positions: Sequence[int]) -> Any:
        dataset: Any = self.dataset
        if self._collate_fn:
            return _with_tensors(self._collate_fn([dataset[i] for i in positions]))
        if type(dataset).__getitem__ is TensorDataset.__getitem__:  # a subclass may alter samples
            return list(dataset[np.asarray(positions, np.int64)])
        return collate([dataset[i] for i in positions])


def collate(samples: Sequence[Any]) -> Any:
    """Turn a list of samples into one sample of batches."""
    first = samples[0]
    if isinstance(first, (str, bytes)):
        return list(samples)
    one_of_each = {type(sample): sample for sample in samples}.values()
    if isinstance(first, (Mapping, list, tuple)):
        _require_alike([_form(sample) for sample in one_of_each], "forms")
    if isinstance(first, Mapping):
        _require_alike([sorted(sample, key=str) for sample in samples], "keys")
        return {key: collate([sample[key] for sample in samples]) for key in first}
    if isinstance(first, (list, tuple)):
        _require_alike([len(sample) for sample in samples], "lengths")
        names = list(dict.fromkeys(sample._fields for sample in one_of_each if _is_named(sample)))
        _require_alike([each for each in names if set(each) == set(names[0])], "fields")
        fields = [collate(field) for field in zip(*samples, strict=True)]
        return samples[0]._make(fields) if _is_named(first) and len(names) == 1 else fields
    _require_alike([list(np.shape(sample)) for sample in samples], "shapes")
    rows, dtype = unify(samples)
    if place := next((each.place for each in one_of_each if isinstance(each, Tensor)), None):
        return ops.stack([x if isinstance(x, Tensor) else Tensor(x, dtype, place) for x in rows])
    return Tensor(rows, dtype)


def _form(sample: Any) -> str:
    """Going through a dict, a set or a string would give something else than its fields."""
    forms = {Mapping: "dict", Set: "set", str: "string", bytes: "string", Sized: "sequence"}
    return next((name for kind, name in forms.items() if isinstance(sample, kind)), "single value")


def _is_named(sample: Any) -> bool:
    return isinstance(sample, tuple) and hasattr(sample, "_fields") and hasattr(sample, "_make")


def _require_alike(values: list[Any], what: str) -> None:
    for value in values:
        if value != values[0]:
            raise ValueError(
                f"samples with the {what} {values[0]} and {value} cannot be stacked into a batch. "
                "Make them alike, or pass a collate_fn that pads them."
            )


def _with_tensors(batch: Any) -> Any:
    if type(batch) in (dict, OrderedDict, defaultdict):
        batch = copy.copy(batch)
        batch.update({key: _with_tensors(value) for key, value in batch.items()})
        return batch
    if _is_named(batch):
        return batch._make([_with_tensors(value) for value in batch])
    if type(batch) in (list, tuple):
        return type(batch)([_with_tensors(value) for value in batch])
    return Tensor(batch) if isinstance(batch, np.ndarray) and batch.dtype.kind in "biuf" else batch
