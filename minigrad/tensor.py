"""A Tensor is an array, and a note of where in the graph it came from."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np

from minigrad import _hints, device, ops
from minigrad._base import as_paddle, conversion, printing
from minigrad._base.caller import warn
from minigrad._base.dtypes import DType, DTypeLike, to_dtype
from minigrad._base.variable import Variable, set_tensor_class, wrap
from minigrad.autograd import grads, operands, reverse, versions, views
from minigrad.autograd.checks.custom import checked_hook
from minigrad.autograd.graph import Edge, Handle, new_leaf
from minigrad.autograd.observer import graph_break
from minigrad.autograd.reverse import BackwardStrategy
from minigrad.device.places import Place, place_named
from minigrad.ops import arithmetic, assignment, indexing, interop, logic, storage
from minigrad.ops.assignment import in_place
from minigrad.ops.coercion import TensorLike, to_number
from minigrad.ops.effects import recompute_state
from minigrad_kernels.arrays import Array, device_of, to_device, to_host

# The slots that tie a tensor to this process. Stored pickles may hold the last two names.
_GRAPH = ("_edge", "_leaf", "_view", "_cleared", "_source", "_base")


def _reflected(op: Callable[[Any, Any], Tensor]) -> Callable[[Tensor, TensorLike], Tensor]:
    """Make ``2 - x`` from ``x - 2``."""
    return lambda self, other: op(other, self)


class Tensor(Variable, _hints.Hinted, names="Tensor", methods=True):
    """An array of numbers that can remember how it was computed. :chapter:`1` introduces it.

    ``Tensor(data)`` is :api:`minigrad.to_tensor`. Indexing, broadcasting and the operators are
    numpy's. ``x[i] = v`` and ``-=`` write in place under ``no_grad``, or when neither side needs a
    gradient; overwriting what a recorded op took or made is then an error at backward. Otherwise
    the write is recorded: every tensor that shares the memory sees it, earlier uses keep the old
    values, and a trainable leaf and its views refuse it. If no other tensor shares the memory, a
    recorded ``x -= v`` is just ``x = x - v``.

    Args:
        data: What to copy.
        dtype: The element type, if not that of the data.
        place: The device, if not the current one.
        stop_gradient: False makes a trainable leaf.

    Attributes:
        name (str | None): What pictures and optimizers call the tensor. It can be set.

    Examples:
        >>> import minigrad as mg
        >>> x = mg.Tensor([1.0, 2.5], stop_gradient=False)
        >>> (x * x).sum().backward()
        >>> x.grad
        Tensor([2., 5.])
    """

    __slots__ = ()

    def __init__(
        self,
        data: TensorLike,
        dtype: DTypeLike | None = None,
        place: str | None = None,
        stop_gradient: bool = True,
    ) -> None:
        if isinstance(data, Tensor):
            x = data.detach().to(place)
            if dtype is not None and to_dtype(dtype).kind in "iu":  # as for lists: never wrap round
                whole = ops.where(x < 0, x.ceil(), x.floor()) if x.dtype.kind == "f" else x
                x = storage.fit(whole, dtype)
            self._data = x.to(None, dtype).clone()._data
        elif hasattr(data, "_as_tensor"):  # an ndarray argument of a function that is being traced
            self._data = data._as_tensor(dtype, place)._data
        else:
            self._data = to_device(conversion.to_array(data, dtype), device.to_place(place))
            if operands.hides_gradients(data):
                warn(
                    "these tensors are copied without their gradients. To keep those, join them "
                    "with stack([...]); for the values alone, take item() or detach() of each."
                )
        self._edge = self._leaf = self._grad = self._view = self.name = None
        self.stop_gradient = stop_gradient

    # What it is

    @property
    def shape(self) -> list[int]:
        """The size of each axis: a list that also equals the same tuple."""
        return conversion.Shape(self._data.shape)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return int(self._data.ndim)

    @property
    def size(self) -> int:
        """The number of elements."""
        return conversion.Size(self._data.size)

    @property
    def dtype(self) -> DType:
        """The element type."""
        dtype: DType = self._data.dtype
        return dtype

    @property
    def place(self) -> Place:
        """The device: 'cpu', 'gpu' or 'sim'."""
        return place_named(device_of(self._data))

    @property
    def strides(self) -> list[int]:
        """How many elements apart in memory the neighbours along each axis lie."""
        return [step // self._data.itemsize for step in self._data.strides]

    def is_contiguous(self) -> bool:
        """Tell whether the elements lie in memory in row order, with no gaps."""
        return bool(self._data.flags.c_contiguous)

    def dim(self) -> int:
        """Give the number of axes, as ``ndim`` does."""
        return self.ndim

    # Its values

    def numpy(self) -> np.ndarray[Any, Any]:
        """Copy the values into an ndarray."""
        return as_paddle.for_old_index(self._read().copy())

    def item(self) -> Any:
        """Give the only element as a Python number."""
        if self._data.size != 1:
            raise ValueError(
                f"a tensor of shape {self.shape} is not one number. Reduce it first, "
                "for example with sum(), mean(), any() or all()."
            )
        return self._read().item()

    def tolist(self) -> Any:
        """Give the values as nested Python lists."""
        return self._read().tolist()

    def buffer(self, write: bool = False) -> Any:
        """Get the storage itself, for a kernel of your own. See :chapter:`18`.

        Args:
            write: Say that you will overwrite it, so that a graph which needs the old values fails
                and gives no wrong gradient.

        Returns:
            An ndarray on 'cpu', and a device array elsewhere.
        """
        graph_break("buffer()", self)
        if write:
            versions.note_write(self._data)
        return self._data

    def set_value(self, value: TensorLike) -> None:
        """Overwrite the values in place. Nothing is recorded.

        Args:
            value: Of the same shape. It is cast to this tensor's dtype and device.
        """
        assignment.write(self, ..., self._like_self(value, "the value"))

    def _read(self) -> np.ndarray[Any, Any]:
        graph_break("reading a tensor's value", self)
        return to_host(self._data)

    _as_setting = to_number

    @property
    def _is_shared(self) -> bool:
        return views.is_shared(self)

    def _rebind(self, array: Array, what: str) -> None:
        """Stay the same object, but hold another array. Earlier nodes keep the old one."""
        graph_break(what, self)
        self._data, self._view = array, None

    def _like_self(self, value: TensorLike, what: str) -> Tensor:
        """Bring a value of this tensor's shape to its dtype and device."""
        x = storage.as_value(value, self)
        if x._data.shape != self._data.shape:
            raise ValueError(f"{what} has shape {x.shape}, but the tensor has shape {self.shape}")
        return x

    # Its gradient

    @property
    def stop_gradient(self) -> bool:
        """Whether gradients stop before this tensor. Set it to False to train a leaf."""
        return self._edge is None

    @stop_gradient.setter
    def stop_gradient(self, stop: bool) -> None:
        if stop and self._edge:
            self._edge = None
            views.leave_family(self)
        elif not stop and self._edge is None:
            if self.dtype.kind != "f":
                raise TypeError(
                    f"only floats have gradients, and this tensor is {self.dtype}. "
                    "Write 1.0 for 1, or pass dtype='float32'."
                )
            self._edge = self._leaf or new_leaf()
            if self._leaf is None:
                self._leaf = self._edge
                grads.set_owner(self)
            views.leave_family(self)

    @property
    def requires_grad(self) -> bool:
        """The opposite of ``stop_gradient``, as PyTorch calls it. It can be set."""
        return not self.stop_gradient

    @requires_grad.setter
    def requires_grad(self, required: bool) -> None:
        self.stop_gradient = not required

    @property
    def is_leaf(self) -> bool:
        """Whether no recorded op made this tensor."""
        return self._edge is None or self._edge[0].op is None

    @property
    def grad(self) -> Tensor | None:
        """The sum of the gradients so far, or None. It is live storage. Assigning to it copies."""
        graph_break("reading .grad")
        return self._grad

    @grad.setter
    def grad(self, value: TensorLike | None) -> None:
        graph_break("assigning to .grad")
        if value is not self._grad:
            new = None if value is None else self._like_self(value, "the gradient")
            self._grad = None if new is None else wrap(new._data.copy())

    def backward(
        self,
        grad_tensor: TensorLike | BackwardStrategy | None = None,
        retain_graph: bool = False,
        backward_strategy: BackwardStrategy | None = None,
    ) -> None:
        """Add this tensor's gradient to the ``.grad`` of each leaf behind it. See :chapter:`3`.

        Args:
            grad_tensor: The gradient to start from, in this tensor's shape; None stands for ones. A
                strategy may stand here too.
            retain_graph: Keep the graph's arrays, for another backward pass.
            backward_strategy: The order in which gradients are added up.
        """
        if isinstance(grad_tensor, BackwardStrategy) and backward_strategy is None:
            grad_tensor, backward_strategy = None, grad_tensor
        reverse.accumulate([self], [grad_tensor], retain_graph, backward_strategy)

    def gradient(self) -> np.ndarray[Any, Any] | None:
        """Copy ``.grad`` into an ndarray, or give None."""
        return None if (g := self.grad) is None else g.numpy()

    def clear_gradient(self, set_to_zero: bool = True) -> None:
        """Forget the gradients so far. ``clear_grad`` is another name for this method.

        Args:
            set_to_zero: Fill ``.grad`` with zeros. False sets it to None, which saves a pass over
                it, and makes optimizers skip the tensor.
        """
        grads.clear([self], set_to_zero)

    clear_grad = clear_gradient

    def retain_grads(self) -> None:
        """Make backward fill ``.grad`` of this tensor, although it is no leaf."""
        self._edge_for("retain_grads")
        grads.set_owner(self)

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> Handle:
        """Call a function on this tensor's summed gradient, once in each backward pass.

        Args:
            hook: Returns the gradient to go on with, or None to keep it. It must not change its
                argument in place.

        Returns:
            Its ``remove()`` takes the hook off.
        """
        node, index = self._edge_for("register_hook")
        # When recompute repeats a call, the first call's hook is on already.
        hooks = {} if recompute_state.repeating else node.hooks_on(index)
        return Handle(hooks, checked_hook(hook))

    def _edge_for(self, method: str) -> Edge:
        graph_break(f"{method}()")
        if self._edge is None:
            raise RuntimeError(f"{method}() needs a gradient, but stop_gradient is True here")
        return self._edge

    def _unbroadcast(self, like: Array) -> Tensor:
        g = self if self._data.shape == like.shape else ops.sum_to(self, like.shape)
        return g if g._data.dtype is like.dtype else storage.with_dtype(g, like.dtype)

    # Ops as methods

    detach, clone, to, cpu = storage.detach, ops.clone, storage.to, storage.cpu
    add, subtract, multiply, divide, pow = ops.add, ops.subtract, ops.multiply, ops.divide, ops.pow
    exp, log, sqrt, rsqrt, square = ops.exp, ops.log, ops.sqrt, ops.rsqrt, ops.square
    abs, sign, sin, cos, tanh, erf = ops.abs, ops.sign, ops.sin, ops.cos, ops.tanh, ops.erf
    maximum, minimum, clip, scale = ops.maximum, ops.minimum, ops.clip, ops.scale
    where, masked_fill, cast, astype = ops.where, ops.masked_fill, ops.cast, ops.cast
    matmul, bmm, dot, tril, triu = ops.matmul, ops.bmm, ops.dot, ops.tril, ops.triu
    sum, mean, max, min, var, std = ops.sum, ops.mean, ops.max, ops.min, ops.var, ops.std
    norm, logsumexp, cumsum, any, all = ops.norm, ops.logsumexp, ops.cumsum, ops.any, ops.all
    argmax, argmin, argsort, topk = ops.argmax, ops.argmin, ops.argsort, ops.topk
    reshape, transpose, flatten, flip = ops.reshape, ops.transpose, ops.flatten, ops.flip
    squeeze, unsqueeze, split, tile = ops.squeeze, ops.unsqueeze, ops.split, ops.tile
    expand, broadcast_to, multinomial = ops.expand, ops.broadcast_to, ops.multinomial
    gather, take_along_axis = ops.gather, ops.take_along_axis
    allclose, equal, isnan, isfinite = ops.allclose, ops.equal, ops.isnan, ops.isfinite
    floor_divide, remainder, mod, floor_mod = ops.floor_divide, ops.remainder, ops.mod, ops.mod
    neg, reciprocal, floor, ceil, round = ops.neg, ops.reciprocal, ops.floor, ops.ceil, ops.round
    log2, log10, log1p, tan, sinh = ops.log2, ops.log10, ops.log1p, ops.tan, ops.sinh
    cosh, prod, dist, sort, nonzero = ops.cosh, ops.prod, ops.dist, ops.sort, ops.nonzero
    mm, mv, outer, inverse, diag, t = ops.mm, ops.mv, ops.outer, ops.inverse, ops.diag, ops.t
    chunk, unstack, unbind, roll, slice = ops.chunk, ops.unstack, ops.unbind, ops.roll, ops.slice
    expand_as, repeat_interleave, numel = ops.expand_as, ops.repeat_interleave, ops.numel
    index_select, masked_select, is_tensor = ops.index_select, ops.masked_select, ops.is_tensor
    put_along_axis, softmax, cuda = ops.put_along_axis, interop.softmax, storage.cuda
    not_equal, equal_all, isclose, isinf = ops.not_equal, ops.equal_all, ops.isclose, ops.isinf
    less, less_than, less_equal = ops.less, ops.less_than, ops.less_equal
    greater_than, greater_equal = ops.greater_than, ops.greater_equal
    logical_and, logical_or = ops.logical_and, ops.logical_or
    logical_xor, logical_not = ops.logical_xor, ops.logical_not
    fill_, zero_, reshape_ = assignment.fill_, assignment.zero_, ops.reshape_

    @property
    def T(self) -> Tensor:
        """A view with the axes in reverse order."""
        return ops.transpose(self, range(self.ndim)[::-1])

    # Operators

    __add__, __radd__ = ops.add, _reflected(ops.add)
    __sub__, __rsub__ = ops.subtract, _reflected(ops.subtract)
    __mul__, __rmul__ = ops.multiply, _reflected(ops.multiply)
    __truediv__, __rtruediv__ = ops.divide, _reflected(ops.divide)
    __floordiv__, __rfloordiv__ = ops.floor_divide, _reflected(ops.floor_divide)
    __mod__, __rmod__ = ops.remainder, _reflected(ops.remainder)
    __pow__, __rpow__ = ops.pow, _reflected(ops.pow)
    __matmul__, __rmatmul__ = ops.matmul, _reflected(ops.matmul)
    __neg__, __abs__, __invert__ = arithmetic.negative, ops.abs, logic.bitwise_not
    __iadd__, __isub__ = in_place(ops.add), in_place(ops.subtract)
    __imul__, __itruediv__ = in_place(ops.multiply), in_place(ops.divide)
    __ipow__, __imod__ = in_place(ops.pow), in_place(ops.remainder)
    __ifloordiv__, __imatmul__ = in_place(ops.floor_divide), in_place(ops.matmul)
    __iand__, __ior__ = in_place(logic.bitwise_and), in_place(logic.bitwise_or)
    __ixor__ = in_place(logic.bitwise_xor)
    __lt__, __le__, __gt__, __ge__ = logic.lt, logic.le, logic.gt, logic.ge
    __and__ = __rand__ = logic.bitwise_and
    __or__ = __ror__ = logic.bitwise_or
    __xor__ = __rxor__ = logic.bitwise_xor
    __getitem__, __setitem__ = indexing.getitem, assignment.setitem
    __hash__ = object.__hash__
    __array_ufunc__ = None  # so that `ndarray * tensor` comes to __rmul__
    __array_function__ = interop.array_function

    def __pos__(self) -> Tensor:
        return self.clone()

    def __eq__(self, other: Any) -> Any:
        return NotImplemented if other is None or type(other) is str else ops.equal(self, other)

    def __ne__(self, other: Any) -> Any:
        return NotImplemented if other is None or type(other) is str else ~(self == other)

    # Python's protocols

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a tensor of shape [] has no length; use item() to get its number")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return iter(ops.unstack(self, 0) if len(self) else ())

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __round__(self, digits: int | None = None) -> float:
        return round(float(self), digits)

    def __index__(self) -> int:
        # Shape [1] must fail here, or numpy's array[x] would drop the axis of a batch of one.
        if self.dtype.kind == "f" or self.ndim:
            advice = "; use int(x)" if self._data.size == 1 else ""
            raise TypeError(
                f"an index is one integer, not {self.dtype} of shape {self.shape}{advice}"
            )
        return operator.index(self.item())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        # Unless told otherwise it copies, or a later optimizer step would rewrite the result.
        array = np.array(self._read()[...], dtype, copy=copy is not False)
        array.flags.writeable = bool(copy)  # np.asarray(x)[0] = 1 would not reach x
        return array

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec or not self.ndim else repr(self)

    def __repr__(self) -> str:
        graph_break("printing a tensor")
        return printing.describe(to_host(self._data), self.place, self.stop_gradient, "Tensor")

    def __copy__(self) -> Tensor:
        return copy.deepcopy(self)

    def __getstate__(self) -> tuple[dict[str, Any], bool]:
        """Leave the graph out of a copy or a pickle."""
        graph_break("copying or pickling a tensor (use clone)", self)
        attributes, slots = cast("tuple[Any, Any]", object.__getstate__(self))
        kept = {name: value for name, value in slots.items() if name not in _GRAPH}
        return {**(attributes or {}), **kept}, self.stop_gradient

    def __setstate__(self, state: tuple[dict[str, Any], bool]) -> None:
        self._edge = self._leaf = self._view = None
        for name, value in state[0].items():
            if name not in _GRAPH:
                setattr(self, name, value)
        self.stop_gradient = state[1]


set_tensor_class(Tensor)
