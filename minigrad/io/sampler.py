"""Choose the order of a data set's samples, and which of them go together in a batch."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np

from minigrad import distributed
from minigrad._base import validation
from minigrad.autograd.observer import graph_break
from minigrad.ops.random import generator


class Sampler:
    """The base of an order of your own: write ``__iter__`` to give positions, and ``__len__``.

    Args:
        data_source: The data set, which is kept under this name.

    Examples:
        >>> import minigrad as mg
        >>> class Backwards(mg.io.Sampler):
        ...     def __iter__(self):
        ...         return reversed(range(len(self.data_source)))
        >>> list(mg.io.BatchSampler(sampler=Backwards('abcde'), batch_size=2))
        [[4, 3], [2, 1], [0]]
    """

    def __init__(self, data_source: Sized | None = None) -> None:
        self.data_source: Any = data_source

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} needs an __iter__ that gives positions")


class SequenceSampler(Sampler):
    """Give the positions of a data set's samples in order.

    Args:
        data_source: The data set. Only its length is used.

    Examples:
        >>> import minigrad as mg
        >>> list(mg.io.SequenceSampler(['a', 'b', 'c']))
        [0, 1, 2]
    """

    def __init__(self, data_source: Sized) -> None:
        super().__init__(data_source)

    def __len__(self) -> int:
        return len(self.data_source)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))


class RandomSampler(Sampler):
    """Give positions in a new random order each time. :api:`minigrad.seed` makes them repeatable.

    Args:
        data_source: The data set. Only its length is used.
        replacement: Let a position come more than once.
        num_samples: How many positions to give, if not as many as there are samples.

    Examples:
        >>> import minigrad as mg
        >>> sorted(mg.io.RandomSampler(['a', 'b', 'c']))
        [0, 1, 2]
        >>> list(mg.io.RandomSampler(['a'], replacement=True, num_samples=3))
        [0, 0, 0]
    """

    def __init__(
        self, data_source: Sized, replacement: bool = False, num_samples: int | None = None
    ) -> None:
        super().__init__(data_source)
        if not isinstance(replacement, (bool, np.bool_)):
            raise TypeError(f"replacement must be True or False, not {replacement!r}")
        if num_samples is not None:
            validation.sizes(num_samples=num_samples)
            if num_samples > len(data_source) and not (replacement and len(data_source)):
                raise ValueError(
                    f"{num_samples} samples cannot be drawn from {len(data_source)}. "
                    "Ask for fewer, or let them repeat with replacement=True."
                )
        self.replacement, self._count = replacement, num_samples

    def __len__(self) -> int:
        return len(self.data_source) if self._count is None else int(self._count)

    def __iter__(self) -> Iterator[int]:
        graph_break("going through a RandomSampler")
        total, count = len(self.data_source), len(self)
        if self.replacement:
            order: list[int] = generator.integers(total, size=count).tolist()
        else:
            order = generator.permutation(total)[:count].tolist()
        return iter(order)


class BatchSampler(Sampler):
    """List the positions in each batch of an epoch, as a DataLoader's ``batch_sampler``.

    Args:
        dataset: The data set. Only its length is used.
        sampler: Gives the positions one by one, in place of ``dataset`` and ``shuffle``.
        shuffle: Take the samples in a new random order in each epoch.
        batch_size: The number of samples in a batch.
        drop_last: Leave out a last batch that is not full.

    Examples:
        >>> import minigrad as mg
        >>> list(mg.io.BatchSampler(range(5), batch_size=2))
        [[0, 1], [2, 3], [4]]
        >>> list(mg.io.BatchSampler(sampler=[4, 0, 2], batch_size=2, drop_last=True))
        [[4, 0]]
    """

    _given: Iterable[int] | None = None  # stored pickles have none

    def __init__(
        self,
        dataset: Sized | None = None,
        sampler: Iterable[int] | None = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        if isinstance(dataset, Sampler) or not isinstance(sampler, Iterable | None):
            raise TypeError("name the arguments, as in BatchSampler(sampler=order, batch_size=32)")
        if (dataset is None) == (sampler is None):
            raise ValueError("BatchSampler takes either a dataset or a sampler; give one of them")
        if sampler is not None and shuffle:
            raise ValueError("a sampler decides the order; leave out shuffle, or use RandomSampler")
        [self.batch_size] = validation.sizes(batch_size=batch_size)
        self.dataset: Any = dataset
        self.shuffle, self.drop_last = shuffle, drop_last
        self._given = sampler

    @functools.cached_property
    def sampler(self) -> Any:
        """What gives the positions one by one."""
        if self._given is not None:
            return self._given
        return (RandomSampler if self.shuffle else SequenceSampler)(self.dataset)

    def __len__(self) -> int:
        whole, rest = divmod(len(self.sampler), self.batch_size)
        return whole + (rest > 0 and not self.drop_last)

    def __iter__(self) -> Iterator[list[int]]:
        graph_break("going through a DataLoader (pass its batches in)")
        order, size = iter(self.sampler), self.batch_size
        batches = iter(lambda: list(itertools.islice(order, size)), [])
        return (batch for batch in batches if len(batch) == size or not self.drop_last)


class DistributedBatchSampler:
    """Give one rank its share of every batch, as a DataLoader's ``batch_sampler``.

    The first samples are repeated until the data divide evenly, so that all ranks take the same
    number of steps with batches of one size. :chapter:`21` explains why they must.

    Args:
        dataset: The whole data set. Only its length is used.
        batch_size: The samples for one rank in one step.
        num_replicas: The number of ranks, if not that of this job.
        rank: Whose share to give, if not this process's.
        shuffle: Use a new order in each epoch. It depends on the epoch's number alone, so that the
            ranks agree on it.
        drop_last: Leave out a last batch that is short.

    Examples:
        >>> import minigrad as mg
        >>> for rank in range(2):
        ...     print(list(mg.io.DistributedBatchSampler(range(7), 3, num_replicas=2, rank=rank)))
        [[0, 1, 2], [6]]
        [[3, 4, 5], [0]]
    """

    def __init__(
        self,
        dataset: Sized,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        ranks = distributed.get_world_size() if num_replicas is None else num_replicas
        self._batch_size, self._ranks = validation.sizes(batch_size=batch_size, num_replicas=ranks)
        self._rank = validation.count("rank", distributed.get_rank() if rank is None else rank, 0)
        if self._rank >= self._ranks:
            raise ValueError(f"rank must be from 0 to {self._ranks - 1}, not {self._rank}")
        self._samples = len(dataset)
        self._share = math.ceil(self._samples / self._ranks)
        self._shuffle, self._drop_last, self._epoch = shuffle, drop_last, 0

    def __len__(self) -> int:
        whole, rest = divmod(self._share, self._batch_size)
        return whole + int(rest > 0 and not self._drop_last)

    def __iter__(self) -> Iterator[list[int]]:
        order = np.resize(np.arange(self._samples), self._share * self._ranks)
        if self._shuffle:
            np.random.RandomState(self._epoch).shuffle(order)
            self._epoch += 1
        together = self._batch_size * self._ranks
        for step in range(len(self)):
            batch = order[step * together : (step + 1) * together]
            yield batch.reshape(self._ranks, -1)[self._rank].tolist()

    def set_epoch(self, epoch: int) -> None:
        """Say which epoch comes next, when a run is resumed. Otherwise the sampler counts them.

        Args:
            epoch: From 0 up.
        """
        if self._shuffle:  # nothing else depends on it
            self._epoch = validation.count("epoch", epoch, low=0)
