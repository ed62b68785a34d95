"""einsum, as a composition of transposes, sums and matrix products."""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from minigrad.autograd.operands import align
from minigrad.ops.coercion import TensorLike
from minigrad.ops.creation import filled
from minigrad.ops.elementwise import where
from minigrad.ops.shape import with_shape

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

_LABELS = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


class _Term(NamedTuple):
    """A tensor, and a label for each axis. Those that ``...`` stands for are '-1', '-2', ..."""

    x: Tensor
    labels: list[str]

    def arranged(self, *groups: list[str]) -> Tensor:
        """Put the axes in the order of some groups of labels, and merge each group into one."""
        size = dict(zip(self.labels, self.x.shape, strict=True))
        x = self.x.transpose([self.labels.index(label) for group in groups for label in group])
        return with_shape(x, [math.prod(size[label] for label in group) for group in groups])

    def summed(self, kept: set[str]) -> _Term:
        """Sum along every axis whose label is not kept."""
        axes = [i for i, label in enumerate(self.labels) if label not in kept]
        x = self.x.sum(axes) if axes else self.x
        return _Term(x, [label for label in self.labels if label in kept])


def einsum(equation: str, *operands: TensorLike) -> Tensor:
    """Multiply tensors and sum along axes, as a formula in index letters says.

    ``'ik,kj->ij'`` is a matrix product: each operand has one letter for each axis, and the letters
    that the result lacks are summed over. Without ``->``, the result has the letters that occur
    once, in alphabetical order with capitals first. A letter twice in one operand takes a diagonal,
    ``...`` stands for all the other axes, and sizes of 1 broadcast.

    Args:
        equation: The letters of each operand, between commas, and then those of the result.
        *operands: One or more tensors.

    Returns:
        A new tensor.

    Examples:
        >>> import minigrad as mg
        >>> x = mg.to_tensor([[1.0, 2.0], [3.0, 4.0]])
        >>> mg.einsum('ij,j->i', x, mg.to_tensor([1.0, 10.0]))
        Tensor([21., 43.])
        >>> mg.einsum('ii', x)
        Tensor(5.)
    """
    if not isinstance(equation, str) or not operands:
        raise TypeError("einsum takes an equation and then tensors, as in einsum('ij,j->i', a, b)")
    aligned = align(*operands)
    model = next(x for x in aligned if not isinstance(x, (int, float)))
    xs = [
        filled([], x, model.dtype, model.place) if isinstance(x, (int, float)) else x
        for x in aligned
    ]
    terms, output = _parse(equation, xs)
    sizes = _sizes(terms, equation)
    terms = [_plain(term, sizes) for term in terms]
    while len(terms) > 1:  # the pair with the smallest product first
        pairs = itertools.combinations(range(len(terms)), 2)
        i, j = min(pairs, key=lambda pair: math.prod(sizes[c] for c in _kept(terms, pair, output)))
        product = _contract(terms[i], terms[j], _kept(terms, (i, j), output), sizes)
        terms = [*terms[:i], product, *terms[i + 1 : j], *terms[j + 1 :]]
    first = [[] if label in output[:i] else [label] for i, label in enumerate(output)]
    y = terms[0].summed(set(output)).arranged(*first)
    for i, label in enumerate(output):
        if not first[i]:  # a letter twice in the result makes a diagonal
            places = np.indices([sizes[each] for each in output], sparse=True)
            y = where(places[i] == places[output.index(label)], y, False)
    return y.clone() if len(xs) == 1 else y


def _parse(equation: str, xs: list[Tensor]) -> tuple[list[_Term], list[str]]:
    """Label the axes of the operands, and those of the result."""
    left, arrow, right = "".join(equation.split()).partition("->")
    *inputs, result = [_read(text, equation) for text in (*left.split(","), right)]
    if len(inputs) != len(xs):
        raise ValueError(f"{equation!r} is for {len(inputs)} operands, but there are {len(xs)}")
    terms, widest = [], 0
    for x, (before, dots, after) in zip(xs, inputs, strict=True):
        rest = x.ndim - len(before + after)
        if rest < 0 or (rest and not dots):
            raise ValueError(
                f"{before + dots + after!r} in {equation!r} does not fit shape {x.shape}: "
                "give one letter for each axis, or '...' for the rest"
            )
        terms.append(_Term(x, [*before, *map(str, range(-rest, 0)), *after]))
        widest = max(widest, rest)
    counts = Counter(filter(str.isalpha, left))
    once = "".join(sorted(letter for letter in counts if counts[letter] == 1))
    before, dots, after = result if arrow else ("", "...", once)
    if unknown := sorted(set(before + after) - counts.keys()):
        raise ValueError(f"the result of {equation!r} has {unknown[0]!r}, which no operand has")
    if widest and not dots:
        raise ValueError(f"the result of {equation!r} needs '...' too, since an operand has it")
    return terms, [*before, *map(str, range(-widest, 0)), *after]


def _read(text: str, equation: str) -> tuple[str, ...]:
    if not (found := _LABELS.fullmatch(text)):
        raise ValueError(f"{text!r} in {equation!r} must be letters, with '...' at most once")
    return found.groups("")


def _sizes(terms: list[_Term], equation: str) -> dict[str, int]:
    """Find each label's size. 1 broadcasts between operands, but not along a diagonal."""
    sizes: dict[str, int] = {}
    for x, labels in terms:
        own = dict(zip(labels, x.shape, strict=True))
        for label, size in zip(labels, x.shape, strict=True):
            known = sizes.get(label, 1)
            if size != own[label] or len({size, known} - {1}) > 1:
                shapes = " and ".join(str(term.x.shape) for term in terms)
                name = label if label.isalpha() else "..."
                raise ValueError(f"in {equation!r}, the sizes of {name!r} differ: {shapes}")
            sizes[label] = size if known == 1 else known
    return sizes


def _plain(term: _Term, sizes: dict[str, int]) -> _Term:
    """Drop the axes that only broadcast, and take diagonals, so that no label occurs twice."""
    labels = [c for c, size in zip(term.labels, term.x.shape, strict=True) if size == sizes[c]]
    x, unique = with_shape(term.x, [sizes[c] for c in labels]), list(dict.fromkeys(labels))
    if unique != labels:
        places = np.indices([sizes[c] for c in unique], sparse=True)
        x = x[tuple(places[unique.index(c)] for c in labels)]
    return _Term(x, unique)


def _kept(terms: list[_Term], pair: tuple[int, ...], output: list[str]) -> set[str]:
    """Find the labels of a pair of terms that the result or another term still needs."""
    others = [term.labels for i, term in enumerate(terms) if i not in pair]
    return {label for i in pair for label in terms[i].labels} & set(output).union(*others)


def _contract(a: _Term, b: _Term, kept: set[str], sizes: dict[str, int]) -> _Term:
    """Multiply two terms as [batch, rows, inner] @ [batch, inner, columns]."""
    a, b = a.summed(kept | set(b.labels)), b.summed(kept | set(a.labels))
    batch = [c for c in a.labels if c in b.labels and c in kept]
    inner = [c for c in a.labels if c not in kept]
    rows = [c for c in a.labels if c not in b.labels]
    columns = [c for c in b.labels if c not in a.labels]
    stack = [batch] if batch else []
    product = a.arranged(*stack, rows, inner) @ b.arranged(*stack, inner, columns)
    labels = batch + rows + columns
    return _Term(with_shape(product, [sizes[c] for c in labels]), labels)
