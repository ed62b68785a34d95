"""A data set is anything with a length and numbered samples."""

from collections.abc import Sequence
from typing import Any

from minigrad.autograd.operands import convert
from minigrad.io._samples import unify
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


def _column(x: TensorLike) -> Tensor:
    """Read a list of samples as a loader would stack it."""
    if isinstance(x, Tensor) or hasattr(x, "_as_tensor"):  # an array that is being traced
        return as_tensor(x)
    rows, dtype = unify(x)
    return convert(rows, dtype=dtype)
