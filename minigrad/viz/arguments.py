"""Turn what a chart is given into plain numbers and words, or say what is wrong with it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from minigrad.tensor import Tensor
from minigrad.viz import description
from minigrad.viz.description import Array

Limits: TypeAlias = tuple[float | None, float | None]

MOST_SHAPES = 2000  # bars, boxes, texts or ticks in one call


def numbers(data: Any) -> Array:
    """Copy numbers, tensors or lists of them as float64, in which no float32 norm overflows."""

    def unwrap(value: Any) -> Any:
        if isinstance(value, Tensor):
            return value.numpy()
        if isinstance(value, np.ma.MaskedArray):
            return np.where(value.mask, np.nan, value.data)
        if hasattr(value, "__array__"):
            return value
        is_list = isinstance(value, Iterable) and not isinstance(value, (str, Mapping))
        return list(map(unwrap, value)) if is_list else value

    if data is None:
        raise TypeError("there is nothing to plot: None was given in place of numbers")
    return np.array(unwrap(data), np.float64)


def to_vector(data: Any, name: str) -> Array:
    values = numbers(data)
    if values.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} is a list of numbers, not of shape {list(values.shape)}")
    return values.ravel()


def to_matrix(data: Any, name: str, least: int) -> Array:
    values = numbers(data)
    if values.ndim != 2 or min(values.shape) < least:
        raise ValueError(
            f"{name} is a matrix of at least {least} by {least}, not of shape {list(values.shape)}"
        )
    return values


def to_series(data: Any, label: str) -> list[tuple[str, Any]]:
    named = data if isinstance(data, Mapping) else {label: data}
    return [(to_words(name), values) for name, values in named.items()]


def check_lengths(x: Array, y: Array, most: float = np.inf) -> None:
    if len(x) != len(y):
        raise ValueError(f"x and y must be equally long, but x has {len(x)} values and y {len(y)}")
    if len(x) > most:
        raise ValueError(f"at most {most} can be drawn at once, not {len(x)}; try a line or image")


def broadcast(text: Any, **given: Any) -> list[Any]:
    """Make some lists of numbers, and then one of texts, equally long."""
    texts = list(text) if isinstance(text, Iterable) and not isinstance(text, str) else [text]
    lists = {name: to_vector(values, name) for name, values in given.items()}
    lengths = {name: len(each) for name, each in lists.items()} | {"text": len(texts)}
    if len(counts := set(lengths.values()) - {1} or {1}) > 1:
        raise ValueError(f"give one value or equally many for each argument, not {lengths}")
    (count,) = counts
    if count > MOST_SHAPES:
        raise ValueError(f"at most {MOST_SHAPES} can be drawn at once, not {count}")
    words = [to_words(texts[i % len(texts)]) for i in range(count)]
    return [*(np.broadcast_to(each, count) for each in lists.values()), words]


def to_words(value: object) -> str:
    if value is None:
        return ""
    text = str(value.tolist() if isinstance(value, Tensor) else value)
    text = text if len(text) <= 200 else text[:199] + "…"
    return drawable(text)


def drawable(text: str) -> str:
    """Put a space for each character that SVG forbids."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)


def to_names(values: Any) -> list[str] | None:
    is_names = isinstance(values, (str, Sequence, Mapping, type({}.keys()), np.ndarray))
    return list(values) if is_names and any(isinstance(each, str) for each in values) else None


def to_size(value: float, name: str, most: float) -> float:
    if not 0 <= float(value) <= most:
        raise ValueError(f"{name} is from 0 to {most}, not {value!r}")
    return float(value)


def to_limits(given: Any, name: str) -> Limits:
    ends = [end if end is None else float(end) for end in given] if np.iterable(given) else []
    known = [end for end in ends if end is not None]
    are_finite = all(abs(end) < description.LARGEST for end in known)
    if len(ends) != 2 or not are_finite or len(set(known)) < len(known):
        raise ValueError(f"{name} must be two different finite numbers, not {given!r}")
    return ends[0], ends[1]


def to_ticks(given: Any, name: str) -> dict[float, str]:
    if isinstance(given, Mapping):
        ticks = {float(at): to_words(text) for at, text in given.items()}
    elif (names := to_names(given)) is not None:
        ticks = {float(at): to_words(text) for at, text in enumerate(names)}
    else:
        ticks = {at: f"{at:g}".replace("-", "−") for at in to_vector(given, name).tolist()}
    if len(ticks) > MOST_SHAPES or not np.isfinite(list(ticks)).all():
        raise ValueError(f"{name} must be at most {MOST_SHAPES} finite numbers")
    return ticks
