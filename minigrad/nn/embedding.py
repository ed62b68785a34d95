"""Look up rows by id."""

from __future__ import annotations

from minigrad import ops
from minigrad._base import validation
from minigrad.nn.inputs import on_device_of, required
from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Attr
from minigrad.ops.coercion import TensorLike, as_floats, as_tensor
from minigrad.ops.embedding import check_ids, is_class, take_rows
from minigrad.tensor import Tensor


def _padding_row(padding_idx: int | None, rows: int) -> int | None:
    if padding_idx is None:
        return None
    padding_idx = validation.plain("padding_idx", padding_idx)
    if not -rows <= padding_idx < rows:
        raise ValueError(f"padding_idx {padding_idx} is out of range for a table of {rows} rows")
    return validation.count("padding_idx", padding_idx % rows, low=0)


def embedding(x: TensorLike, weight: TensorLike, padding_idx: int | None = None) -> Tensor:
    """Replace each id with its row of a table.

    Args:
        x: Integer ids of any shape, from 0 to V - 1.
        weight: The table, ``[V, D]``.
        padding_idx: The id that gives zeros and gets no gradient. A negative one counts from the
            end.

    Returns:
        ``[..., D]``.

    Raises:
        ValueError: An id is negative or too large.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.embedding([1, 0, 1], [[1.0, 2.0], [3.0, 4.0]], padding_idx=0)
        Tensor([[3., 4.],
                [0., 0.],
                [3., 4.]])
    """
    table = as_floats(weight)
    if table.ndim != 2:
        raise ValueError(f"the table must have shape [V, D], not {table.shape}")
    padding = _padding_row(padding_idx, len(table))
    ids, kept = check_ids(on_device_of(x, table), count=len(table), ignored=padding, what="ids")
    rows: Tensor = take_rows(table, ids)
    return rows if padding is None else ops.where(kept.unsqueeze(-1), rows, 0)


class Embedding(Layer):
    """A table with one learned vector for each word or character. :chapter:`14` trains one.

    Args:
        num_embeddings: The number of rows, V.
        embedding_dim: The size of each row, D.
        padding_idx: The id that gives zeros and gets no gradient. A negative one counts from the
            end.
        weight_attr: A :api:`~minigrad.ParamAttr` or an initializer for the weight.
        name: A name for the layer.

    Inputs:
        x: Integer ids of any shape, from 0 to V - 1. Any other id is an error.

    Outputs:
        ``[..., D]``.

    Attributes:
        weight (Tensor): ``[V, D]``. It starts from Xavier uniform.

    Examples:
        >>> import minigrad as mg
        >>> table = mg.nn.Embedding(10, 3, padding_idx=0)
        >>> vectors = table(mg.to_tensor([[7, 2, 0]]))
        >>> vectors.shape, vectors[0, 2].tolist()
        ([1, 3, 3], [0.0, 0.0, 0.0])
    """

    _shown = ("num_embeddings", "embedding_dim", "padding_idx")

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *,
        weight_attr: Attr = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        validation.sizes(num_embeddings=num_embeddings, embedding_dim=embedding_dim)
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx = _padding_row(padding_idx, num_embeddings)
        self.weight = self.create_parameter([num_embeddings, embedding_dim], required(weight_attr))
        if self.padding_idx is not None:
            self.weight.detach()[self.padding_idx] = 0

    def forward(self, x: TensorLike) -> Tensor:
        return embedding(x, self.weight, self.padding_idx)


def one_hot(x: TensorLike, num_classes: int = -1) -> Tensor:
    """Replace each id with a row that is 1 at that position and 0 elsewhere.

    Args:
        x: Integer ids of any shape, from 0 to ``num_classes - 1``.
        num_classes: The length of each row. With -1 it is the largest id plus 1, which may differ
            from batch to batch.

    Returns:
        ``[..., num_classes]``, in the default float dtype.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.one_hot([2, 0], 3)
        Tensor([[0., 0., 1.],
                [1., 0., 0.]])
    """
    x = as_tensor(x)
    if num_classes == -1:
        num_classes = max(int(x.max()), 0) + 1
    validation.sizes(num_classes=num_classes)
    ids, _ = check_ids(x, count=num_classes, ignored=None, what="ids")
    return as_floats(is_class(ids, num_classes))
