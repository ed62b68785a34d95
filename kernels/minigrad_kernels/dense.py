"""Heavy work on arrays: products, embeddings and cross-entropy.

Each function is plain numpy, which serves every device. Large work on the CPU goes to a compiled
kernel. For a product the gain is not in the arithmetic, but in leaving BLAS asleep: see ``blas``.
"""

import numpy as np

from minigrad_kernels import backends, blas, sums
from minigrad_kernels.arrays import Array

# Below these sizes, numpy is done long before numba has compiled.
PRODUCT_WORTH_COMPILING = 10_000_000  # multiply-adds
WORTH_COMPILING = 40_000  # numbers

THINNEST = 8  # a matrix with fewer rows or columns does not repay packing


def matmul(a: Array, b: Array) -> Array:
    """Multiply matrices, as ``np.matmul`` does."""
    work = a.size * b.shape[-1] if b.ndim > 1 else a.size
    if work < blas.MAY_USE_THREADS or not type(a) is type(b) is np.ndarray:
        return np.matmul(a, b)
    if work < PRODUCT_WORTH_COMPILING:
        return blas.matmul_on_one_thread(a, b)
    if b.ndim == 2 and a.shape[-1:] == b.shape[:1] and a.dtype == b.dtype:
        k, n = b.shape
        if min(a.size // k, n) >= THINNEST and (kernels := backends.compiled(a)):
            return kernels.matmul(a.reshape(-1, k), b).reshape(*a.shape[:-1], n)
    alike = a.ndim == b.ndim > 2 and a.shape[:-2] + a.shape[-1:] == b.shape[:-1]  # two stacks
    if alike and min(a.shape[-2], b.shape[-1]) >= THINNEST and (kernels := backends.compiled(a, b)):
        return kernels.matmul(a, b)
    return np.matmul(a, b)


def add_rows(values: Array, ids: Array, rows: int) -> Array:
    """Sum the rows of values [N, width] into a new [rows, width] table: row n goes to ids[n]."""
    if values.size >= WORTH_COMPILING and (kernels := backends.compiled(values)):
        return kernels.add_rows(values, ids, rows)
    table = np.zeros_like(values, shape=(rows, values.shape[1]), order="C")
    np.add.at(table, ids, values)
    return table


def cross_entropy(logits: Array, labels: Array) -> tuple[Array, Array]:
    """Give -log softmax(logits [N, C]) at labels [N], and the softmax as the reserve."""
    if logits.size >= WORTH_COMPILING and (kernels := backends.compiled(logits)):
        loss, softmax = kernels.cross_entropy(logits, labels)
        return loss, softmax
    shifted = logits - logits.max(axis=1, keepdims=True)
    softmax = np.exp(shifted)
    total = sums.total(softmax, (1,), keepdims=False)
    softmax /= total[:, None]
    return np.log(total) - shifted[np.arange(len(labels)), labels], softmax


def cross_entropy_backward(dloss: Array, softmax: Array, labels: Array) -> Array:
    """Give the gradient of the logits: dloss [N] times (softmax - one_hot(labels))."""
    dlogits = _scale_rows(softmax, dloss)
    dlogits[np.arange(len(labels)), labels] -= dloss
    return dlogits


def _scale_rows(matrix: Array, factors: Array) -> Array:
    if matrix.size >= WORTH_COMPILING and (kernels := backends.compiled(matrix, factors)):
        return kernels.scale_rows(matrix, factors)
    return matrix * factors[:, None]
