"""Linear algebra, under the names that ``paddle.linalg`` has."""

from minigrad import _hints
from minigrad.ops import inverse as inv
from minigrad.ops import matmul, norm
from minigrad.ops.norms import matrix_norm, vector_norm

__all__ = ["inv", "matmul", "matrix_norm", "norm", "vector_norm"]

_hints.attach(__name__)
