"""Cut a data set into batches: choose the positions, fetch the samples, stack them."""

import copy
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set, Sized
from typing import Any

import numpy as np

from minigrad import ops
from minigrad._base import validation
from minigrad.device import to_place
from minigrad.io._samples import unify
from minigrad.io.dataset import Dataset, Subset, TensorDataset
from minigrad.io.sampler import BatchSampler  # stored pickles look for it here too
from minigrad.tensor import Tensor


class DataLoader:
    """Go through a data set in batches. Each ``for`` loop over it is one epoch.

    A batch has the form of one sample, with a new first axis on each number or array in it.
    A named tuple keeps its class, and any other tuple becomes a list. Samples of several dtypes
    take the widest float among them; an integer that it would round, or a masked element, is
    refused.
    ``len(loader)`` is the number of batches, and ``loader()`` starts an epoch too. :chapter:`6`
    trains with it.

    Samples are always read in the calling process, when their batch is asked for. So the batches
    and their order, random transforms included, do not depend on ``num_workers``, and a data set
    that is defined in a notebook works on every system.

    Args:
        dataset: The samples. A plain list will do.
        places: The device for the batches, alone or in a list of one. With None, a tensor stays
            where it is, and the rest go to the current device.
        return_list: Either way a batch has the form of a sample, as in Paddle's eager mode.
        batch_sampler: Lists the positions in each batch, in place of the next three arguments.
        batch_size: The number of samples in a batch. With None, each sample is a batch already.
        shuffle: Take the samples in a new random order in each epoch. :api:`minigrad.seed` makes
            the orders repeatable.
        drop_last: Leave out a last batch that is not full, so that all batches have one shape.
        collate_fn: Makes a batch from a list of samples, in place of stacking them: to pad
            sequences, say. The ndarrays that it returns become tensors.
        num_workers: Any count from 0 up. No process is started, so more are no faster.
        use_buffer_reader: Either way nothing is read ahead.
        use_shared_memory: Either way there is no other process to share memory with.

    Attributes:
        dataset (Dataset | Sequence[Any]): The samples.
        batch_sampler (Iterable[Sequence[int]]): The positions in each batch.
        batch_size (int | None): The number of samples in a batch, or None with a batch_sampler.

    Examples:
        >>> import minigrad as mg
        >>> digits = mg.io.TensorDataset(mg.io.load_digits('train'))
        >>> loader = mg.io.DataLoader(digits, batch_size=32, shuffle=True)
        >>> images, labels = next(iter(loader))
        >>> len(loader), images.shape, labels.shape
        (46, [32, 64], [32])
    """

    batch_size: int | None = None
    _place: str | None = None
    _stacks = True

    def __init__(
        self,
        dataset: Dataset | Sequence[Any],
        *,
        places: str | Sequence[str] | None = None,
        return_list: bool = True,
        batch_sampler: Iterable[Sequence[int]] | None = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        use_shared_memory: bool = True,
    ) -> None:
        if not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")):
            raise TypeError(
                f"a data set has __len__ and __getitem__, and a {type(dataset).__name__} does not. "
                "Make a list of it, or subclass minigrad.io.Dataset."
            )
        if isinstance(dataset, tuple) and dataset and all(isinstance(x, Tensor) for x in dataset):
            raise TypeError("to take batches from tensors, wrap them: TensorDataset([x, y])")
        validation.count("num_workers", num_workers, 0)
        if batch_sampler is None:
            self._stacks = batch_size is not None
            size = 1 if batch_size is None else batch_size
            batch_sampler = BatchSampler(dataset, None, shuffle, size, drop_last)
            self.batch_size = batch_sampler.batch_size if self._stacks else None
        elif batch_size != 1 or shuffle or drop_last:
            raise ValueError("with a batch_sampler, leave out batch_size, shuffle and drop_last")
        self.dataset, self.batch_sampler, self._collate_fn = dataset, batch_sampler, collate_fn
        self._place = _one_place(places)

    def __len__(self) -> int:
        return len(self.batch_sampler)  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[Any]:
        # Not map(), which would take a StopIteration from the data set for the end of the epoch.
        batches = (self._fetch(positions) for positions in self.batch_sampler)
        if self._place:
            batches = (_with_tensors(batch, self._place) for batch in batches)
        return _Epoch(self, batches)

    __call__ = __iter__  # Paddle's tutorials write `for batch in loader():`

    def _fetch(self, positions: Sequence[int]) -> Any:
        dataset: Any = self.dataset
        if not self._stacks:
            sample = dataset[positions[0]]
            return _with_tensors(self._collate_fn(sample) if self._collate_fn else sample)
        if self._collate_fn:
            return _with_tensors(self._collate_fn([dataset[i] for i in positions]))
        # The methods are compared, and not the classes, since a subclass may alter samples.
        while type(dataset).__getitem__ is Subset.__getitem__:
            dataset, positions = dataset.dataset, [dataset.indices[i] for i in positions]
        if type(dataset).__getitem__ is TensorDataset.__getitem__:
            return list(dataset[np.asarray(positions, np.int64)])
        return collate([dataset[i] for i in positions])


class _Epoch:
    """The batches of one epoch. It has a length, which a progress bar around ``loader()`` shows."""

    def __init__(self, loader: Sized, batches: Iterator[Any]) -> None:
        self._loader, self._batches = loader, batches

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        return next(self._batches)


def _one_place(places: Any) -> str | None:
    if isinstance(places, (list, tuple)):
        if len(places) != 1:
            raise ValueError(
                f"places must hold one device, not {len(places)}: a batch is not split"
            )
        (places,) = places
    return None if places is None else to_place(places)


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


def _with_tensors(batch: Any, place: str | None = None) -> Any:
    if type(batch) in (dict, OrderedDict, defaultdict):
        batch = copy.copy(batch)
        batch.update({key: _with_tensors(value, place) for key, value in batch.items()})
        return batch
    if _is_named(batch):
        return batch._make([_with_tensors(value, place) for value in batch])
    if type(batch) in (list, tuple):
        return type(batch)([_with_tensors(value, place) for value in batch])
    if place and isinstance(batch, Tensor):
        return batch.to(place)
    return Tensor(batch) if isinstance(batch, np.ndarray) and batch.dtype.kind in "biuf" else batch
