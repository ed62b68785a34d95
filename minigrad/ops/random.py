"""Random tensors. They are drawn on the CPU, so a seed gives the same values on every device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad._base import validation
from minigrad._base.conversion import to_array
from minigrad._base.dtypes import DType, DTypeLike, to_dtype
from minigrad.autograd.observer import graph_break
from minigrad.autograd.op import Op
from minigrad.device import to_place
from minigrad.ops.arithmetic import add
from minigrad.ops.coercion import (
    ShapeLike,
    TensorLike,
    as_floats,
    as_tensor,
    sizes_one_by_one,
    to_int,
    to_ints,
    to_number,
    to_shape,
)
from minigrad.ops.creation import full_like
from minigrad_kernels.arrays import Array, device_of, to_device, to_host

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

generator = np.random.default_rng()  # the source of all of minigrad's randomness


def _draw(kind: str, arguments: tuple[Any, ...], dtype: DType, place: str) -> Array:
    return to_device(np.asarray(getattr(generator, kind)(*arguments), dtype), place)


def _choose(weights: Array, count: int, replacement: bool) -> Array:
    rows = np.atleast_2d(to_host(weights)).astype(np.float64)
    if not (np.isfinite(rows) & (rows >= 0)).all():
        raise ValueError("weights must be finite and not negative; apply softmax to logits first")
    needed = 1 if replacement else count
    if ((rows > 0).sum(axis=1) < needed).any():
        raise ValueError(f"each row needs {needed} or more weights above 0")
    picks = [generator.choice(len(row), count, replacement, row / row.sum()) for row in rows]
    ids = np.array(picks, np.int64).reshape(*weights.shape[:-1], count)
    return to_device(ids, device_of(weights))


def _toss(chances: Array) -> Array:
    host = to_host(chances)
    if (bad := host[~((host >= 0) & (host <= 1))]).size:
        raise ValueError(
            f"a probability must be from 0 to 1, not {bad[0]}; apply sigmoid to logits"
        )
    heads = np.asarray(generator.random(host.shape) < host, host.dtype)
    return to_device(heads, device_of(chances))


_bernoulli = Op("bernoulli", _toss, effect=True)
_random = Op("random", _draw, effect=True)
_multinomial = Op("multinomial", _choose, effect=True)


def seed(seed: int) -> None:
    """Make all later random draws repeatable: initial weights, dropout and shuffling too.

    Args:
        seed: Any integer from 0 up.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(1)
        >>> first = mg.rand([3])
        >>> mg.seed(1)
        >>> mg.equal(first, mg.rand([3]))
        Tensor([ True,  True,  True])
    """
    graph_break("seed()")
    seed = validation.plain("a seed", seed)
    if not isinstance(seed, (int, np.integer)) or seed < 0:
        raise ValueError(f"a seed is an integer from 0 up, not {seed!r}")
    generator.bit_generator.state = np.random.PCG64(seed).state


def get_rng_state() -> dict[str, Any]:
    """Note how far the random numbers have come, so that a checkpoint can resume them.

    Returns:
        Plain values, which :api:`minigrad.save` can store.

    Examples:
        >>> import minigrad as mg
        >>> state = mg.get_rng_state()
        >>> first = mg.rand([2])
        >>> mg.set_rng_state(state)
        >>> mg.equal(first, mg.rand([2]))
        Tensor([ True,  True])
    """
    graph_break("get_rng_state()")
    return dict(generator.bit_generator.state)


def set_rng_state(state: dict[str, Any]) -> None:
    """Go on drawing random numbers from an earlier point.

    Args:
        state: What :api:`minigrad.get_rng_state` returned.

    Examples:
        >>> import minigrad as mg
        >>> state = mg.get_rng_state()
        >>> first = mg.randperm(5).tolist()
        >>> mg.set_rng_state(state)
        >>> mg.randperm(5).tolist() == first
        True
    """
    graph_break("set_rng_state()")
    try:
        generator.bit_generator.state = state
    except (KeyError, TypeError, ValueError):
        raise ValueError("the state must be one that get_rng_state() returned") from None


def draw(kind: str, *arguments: Any, dtype: DTypeLike | None, place: str | None = None) -> Tensor:
    """Call one of the generator's methods as an op, so that a static graph draws afresh."""
    x: Tensor = _random(
        kind=kind, arguments=arguments, dtype=to_dtype(dtype), place=to_place(place)
    )
    return x


def _float_dtype(dtype: DTypeLike | None) -> DType:
    if to_dtype(dtype).kind != "f":
        raise TypeError(f"dtype must be float32 or float64, not {to_dtype(dtype)}; see randint")
    return to_dtype(dtype)


@sizes_one_by_one
def rand(shape: ShapeLike, dtype: DTypeLike | None = None) -> Tensor:
    """Draw uniformly from 0 up to, but not including, 1.

    Args:
        shape: The size of each axis.
        dtype: The element type; None is the default float dtype.

    Returns:
        A new tensor.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> mg.rand([3])
        Tensor([0.8506242 , 0.63696164, 0.5111365 ])
    """
    return draw("random", to_shape(shape), _float_dtype(dtype), dtype=dtype)


@sizes_one_by_one
def randn(shape: ShapeLike, dtype: DTypeLike | None = None) -> Tensor:
    """Draw from the normal distribution with mean 0 and standard deviation 1.

    ``standard_normal`` is another name for it.

    Args:
        shape: The size of each axis.
        dtype: The element type; None is the default float dtype.

    Returns:
        A new tensor.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> mg.randn([3])
        Tensor([ 0.12573022, -0.13210486,  0.64042264])
    """
    return draw("standard_normal", to_shape(shape), dtype=_float_dtype(dtype))


standard_normal = randn


def uniform(
    shape: ShapeLike, dtype: DTypeLike | None = None, min: float = 0.0, max: float = 1.0
) -> Tensor:
    """Draw uniformly between two bounds.

    Args:
        shape: The size of each axis.
        dtype: The element type; None is the default float dtype.
        min: The lower bound.
        max: The upper bound.

    Returns:
        A new tensor.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> mg.uniform([3], min=10.0, max=20.0)
        Tensor([16.369617, 12.697867, 10.409736])
    """
    min, max = to_number(min, "min"), to_number(max, "max")
    validation.in_order("min", min, "max", max)
    return draw("uniform", min, max, to_shape(shape), dtype=_float_dtype(dtype))


def normal(mean: TensorLike = 0.0, std: TensorLike = 1.0, shape: ShapeLike | None = None) -> Tensor:
    """Draw from a normal distribution. Gradients reach ``mean`` and ``std``.

    Args:
        mean: The mean.
        std: The standard deviation.
        shape: The size of each axis, if not the shape to which ``mean`` and ``std`` broadcast.

    Returns:
        A new tensor.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> mg.normal(100.0, 15.0, [3])
        Tensor([101.885956,  98.018425, 109.60634 ])
    """
    if isinstance(std, (int, float, np.number)) and std < 0:
        raise ValueError(f"std must not be negative, but it is {std}")
    model = add(mean, std) * 1.0  # has the result's shape, dtype and device
    sizes = to_shape(model.shape if shape is None else shape)
    return draw("standard_normal", sizes, dtype=model.dtype, place=model.place) * std + mean


def randint(
    low: int = 0, high: int | None = None, shape: ShapeLike = (1,), dtype: DTypeLike | None = None
) -> Tensor:
    """Draw integers uniformly.

    Args:
        low: The least value. Given alone, it is ``high``, and the least is 0.
        high: One more than the greatest value.
        shape: The size of each axis.
        dtype: The element type; None is int64.

    Returns:
        A new tensor.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> mg.randint(1, 7, [5])
        Tensor([6, 4, 4, 2, 2])
    """
    if isinstance(high, (list, tuple)):
        raise TypeError(f"the shape comes third, as in randint(0, {low}, {list(high)})")
    low, high = to_ints((0, low) if high is None else (low, high), "each of low and high")
    if low >= high:
        raise ValueError(f"low must be below high, but they are {low} and {high}")
    dtype = "int64" if dtype is None else dtype
    to_array([low, high - 1], dtype)  # refuses bounds that do not fit
    return draw("integers", low, high, to_shape(shape), dtype=dtype)


def randperm(n: int, dtype: DTypeLike = "int64") -> Tensor:
    """Shuffle the integers from 0 to n - 1.

    Args:
        n: How many.
        dtype: The element type.

    Returns:
        A vector.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> mg.randperm(5)
        Tensor([2, 4, 3, 0, 1])
    """
    (count,) = to_shape(n)
    to_array(max(count - 1, 0), dtype)  # refuses a count that does not fit
    return draw("permutation", count, dtype=dtype)


def multinomial(x: TensorLike, num_samples: int = 1, replacement: bool = False) -> Tensor:
    """Draw positions, each as likely as its weight is large.

    Args:
        x: Weights ``[C]`` or ``[N, C]``. They must not be negative, and need not add up to 1.
        num_samples: How many to draw from each row.
        replacement: Let a position be drawn more than once.

    Returns:
        int64 positions, ``[num_samples]`` or ``[N, num_samples]``.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> mg.multinomial(mg.to_tensor([0.0, 0.9, 0.1]), 6, replacement=True)
        Tensor([1, 1, 1, 1, 1, 2])
    """
    x = as_tensor(x)
    if x.ndim not in (1, 2):
        raise ValueError(f"the weights must have shape [C] or [N, C], not {x.shape}")
    count = validation.count("num_samples", to_int(num_samples, "num_samples"), low=0)
    ids: Tensor = _multinomial(x, count=count, replacement=bool(replacement))
    return ids


def bernoulli(x: TensorLike, p: float | None = None) -> Tensor:
    """Draw 1 or 0 for each element.

    Args:
        x: The probability of a 1, for each element.
        p: One probability for all, in place of the values of ``x``.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.bernoulli(mg.to_tensor([0.0, 1.0, 1.0]))
        Tensor([0., 1., 1.])
    """
    x = as_floats(x)
    draws: Tensor = _bernoulli(x if p is None else full_like(x, to_number(p, "p")))
    return draws
