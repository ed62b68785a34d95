"""Share out the samples of a data set among the processes of a parallel job."""

import math
from collections.abc import Iterator, Sized

import numpy as np

from minigrad import distributed
from minigrad._base import validation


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
        self._ranks = distributed.get_world_size() if num_replicas is None else num_replicas
        self._rank = distributed.get_rank() if rank is None else rank
        batch_size = validation.plain("batch_size", batch_size)
        for name, count in (("batch_size", batch_size), ("num_replicas", self._ranks)):
            if not isinstance(count, (int, np.integer)) or count < 1:
                raise ValueError(f"{name} must be an integer from 1 up, not {count!r}")
        if self._rank not in range(self._ranks):
            raise ValueError(f"rank must be from 0 to {self._ranks - 1}, not {self._rank!r}")
        self._samples, self._batch_size = len(dataset), batch_size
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
        self._epoch = epoch
