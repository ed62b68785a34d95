"""A data set is anything with a length and numbered samples."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad._base import validation
from minigrad.autograd.operands import convert
from minigrad.io._samples import unify
from minigrad.io.sampler import RandomSampler
from minigrad.ops.coercion import TensorLike, as_tensor
from minigrad.tensor import Tensor


class Dataset:
    """The base of a data set of your own: write ``__len__`` and ``__getitem__``.

    A sample is a number, an ndarray or a Tensor, or a tuple, list or dict of them.
    :api:`minigrad.io.DataLoader` stacks samples into batches.

    Examples:
        >>> import minigrad as mg
        >>> class Squares(mg.io.Dataset):
        ...     def __len__(self):
        ...         return 4
        ...     def __getitem__(self, i):
        ...         return i, float(i * i)
        >>> for x, y in mg.io.DataLoader(Squares(), batch_size=2):
        ...     print(x, y)
        Tensor([0, 1]) Tensor([0., 1.])
        Tensor([2, 3]) Tensor([4., 9.])
    """

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} needs a __len__ that counts its samples")

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a __getitem__ that gives a sample")


class TensorDataset(Dataset):
    """A data set that is already in memory: sample ``i`` is row ``i`` of each tensor.

    A loader picks a whole batch from it at once, which is much faster than sample by sample.

    Args:
        tensors: Such as ``[inputs, labels]``. Their first axes must have the same size.

    Attributes:
        tensors (list[Tensor]): The same, as tensors.

    Examples:
        >>> import minigrad as mg
        >>> pairs = mg.io.TensorDataset([mg.eye(3), mg.to_tensor([7, 8, 9])])
        >>> len(pairs), pairs[1]
        (3, (Tensor([0., 1., 0.]), Tensor(8)))
    """

    def __init__(self, tensors: Sequence[TensorLike]) -> None:
        if not isinstance(tensors, (list, tuple)) or not tensors:
            raise TypeError("TensorDataset takes one list of tensors, as in TensorDataset([x, y])")
        self.tensors = [_column(x) for x in tensors]
        shapes = [x.shape for x in self.tensors]
        if not all(shape and shape[:1] == shapes[0][:1] for shape in shapes):
            raise ValueError(
                "each tensor needs one row for each sample, but the shapes are "
                + " and ".join(map(str, shapes))
            )

    def __len__(self) -> int:
        return len(self.tensors[0])

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([x[index] for x in self.tensors])


class Subset(Dataset):
    """Some of the samples of another data set. Nothing is copied.

    Args:
        dataset: The whole data set.
        indices: The positions in it of the samples to take.

    Attributes:
        dataset (Dataset | Sequence[Any]): The whole data set.
        indices (Sequence[int]): The positions.

    Examples:
        >>> import minigrad as mg
        >>> list(mg.io.Subset(['a', 'b', 'c'], [2, 0]))
        ['c', 'a']
    """

    def __init__(self, dataset: Dataset | Sequence[Any], indices: Sequence[int]) -> None:
        positions = np.asarray(indices)
        if positions.ndim != 1 or (positions.size and positions.dtype.kind not in "iu"):
            raise TypeError(
                f"indices must be a list of integers, not {positions.dtype} values of shape "
                f"{list(positions.shape)}. For a mask, give np.flatnonzero(mask)."
            )
        # Later, the IndexError would end a for loop over the samples early, and in silence.
        if (outside := positions[(positions >= len(dataset)) | (positions < -len(dataset))]).size:
            raise IndexError(f"index {outside[0]} is outside a data set of {len(dataset)} samples")
        self.dataset = dataset
        self.indices = positions.tolist() if isinstance(indices, Tensor) else indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: int) -> Any:
        return self.dataset[self.indices[index]]


def random_split(dataset: Dataset | Sequence[Any], lengths: Sequence[float]) -> list[Subset]:
    """Deal a data set out at random into parts that share no sample, such as for validation.

    Args:
        dataset: The whole data set.
        lengths: The parts' sizes, which add up to its length; or their shares, which add up to 1.
            The first parts take the samples that rounding down leaves over.

    Returns:
        The parts. :api:`minigrad.seed` makes them repeatable.

    Examples:
        >>> import minigrad as mg
        >>> train, held_out = mg.io.random_split(range(10), [0.8, 0.2])
        >>> len(train), len(held_out), sorted([*train, *held_out])
        (8, 2, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9])
    """
    total, given = len(dataset), [validation.number("a length", each) for each in lengths]
    if math.isclose(sum(given), 1):
        sizes = [math.floor(total * share) for share in given]
        for i in range(total - sum(sizes)):
            sizes[i % len(sizes)] += 1
    elif sum(given) == total:
        sizes = [validation.count("a length", each, 0) for each in given]
    else:
        raise ValueError(
            f"the lengths {list(lengths)} add up to {sum(given):.10g}. They must add up to "
            f"{total}, the number of samples, or be shares that add up to 1."
        )
    order = iter(RandomSampler(dataset))
    return [Subset(dataset, list(itertools.islice(order, size))) for size in sizes]


def _column(x: TensorLike) -> Tensor:
    """Read a list of samples as a loader would stack it."""
    if isinstance(x, Tensor) or hasattr(x, "_as_tensor"):  # an array that is being traced
        return as_tensor(x)
    rows, dtype = unify(x)
    return convert(rows, dtype=dtype)
