"""Recomputation: leave the usual graph, but without its arrays, and make them again in backward.

The nodes are the very ones that a plain call would leave. So the walk, hooks and higher
derivatives need to know nothing of it, and the gradients are the same to the last bit.
"""

from __future__ import annotations

import contextlib
import dataclasses
import weakref
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from minigrad._base.variable import is_tensor, wrap
from minigrad.autograd import saved, versions
from minigrad.autograd.graph import Edges, Node
from minigrad.autograd.mode import enable_grad, mode
from minigrad.autograd.observer import Observer
from minigrad.autograd.op import Gradients, Op
from minigrad.ops.effects import recompute_state
from minigrad.ops.random import generator
from minigrad_kernels.arrays import Array, storage_of


def recompute(function: Callable[..., Any], *inputs: Any, **kwargs: Any) -> Any:
    """Call a function, and keep none of its saved tensors: backward calls it again to get them.

    It trades one more forward pass for memory, and is also known as gradient checkpointing. Wrap
    each block, or each few blocks, of a deep model. :chapter:`27` measures what that saves.

    The second call gets the same random numbers from minigrad, so dropout drops the same elements,
    and batch norm does not update its statistics again. Anything else that the function changes is
    changed twice. :api:`minigrad.jit.to_static` keeps the saving in its program. A static function
    that is called inside ``recompute`` runs eagerly.

    Args:
        function: A function or a Layer. It may use any parameters and other tensors.
        *inputs: Its arguments, which are kept until backward.
        **kwargs: Its keyword arguments. ``use_reentrant`` and ``preserve_rng_state``, which Paddle
            and PyTorch take here, are ignored.

    Returns:
        What the function returns. The gradients are those of a plain call.

    Raises:
        RuntimeError: In backward, if the second call does not repeat the first, or if a tensor that
            the function read has been overwritten.

    Examples:
        >>> import minigrad as mg
        >>> def block(x):
        ...     print('running')
        ...     return mg.sin(x * x)
        >>> x = mg.to_tensor(1.0, stop_gradient=False)
        >>> y = mg.autograd.recompute(block, x)
        running
        >>> y.backward()
        running
        >>> x.grad
        Tensor(1.0806)
    """
    if not callable(function):
        raise TypeError(
            f"recompute takes a function and then its inputs, not a {type(function).__name__}; "
            "write recompute(layer, x), and not recompute(layer(x))"
        )
    kwargs = {k: x for k, x in kwargs.items() if k not in ("use_reentrant", "preserve_rng_state")}
    if not mode.recording:
        return function(*inputs, **kwargs)
    for observer in mode.observers:
        if isinstance(observer, SegmentObserver):
            with observer._around_segment():
                return function(*inputs, **kwargs)
    return _Segment(function, inputs, kwargs).run(inputs, kwargs)


class SegmentObserver(Observer):
    """An observer that stands in for ``recompute``, which then makes a plain call."""

    def _around_segment(self) -> contextlib.AbstractContextManager[None]:
        """Give the context for that call."""
        return contextlib.nullcontext()


class _Recorder(Observer):
    """Notes each node that a call makes."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []

    def _saw_op(
        self, op: Op, inputs: Sequence[Any], settings: dict[str, Any], outputs: Sequence[Any]
    ) -> None:
        if node := _node_of(outputs):
            self.nodes.append(node)


class _Segment(SegmentObserver):
    """One call of ``recompute``. It empties each node as it is made, and later fills them all.

    An inner segment is a plain call: it need keep not even its inputs, until this one's second.
    """

    def __init__(self, function: Any, inputs: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self._function = function
        self._name = getattr(function, "__name__", type(function).__name__)
        self._given: list[tuple[Any, Array, Any]] = []
        self._arguments = _map_tensors(self._note, (inputs, kwargs))  # a list may grow later
        self._random_state, self._start = generator.bit_generator.state, next(versions.clock)
        self.nodes: list[weakref.ref[Node]] = []  # weak, since the nodes hold the segment
        # What the second call must repeat.
        self._outlines: list[Any] = []
        self._outside: list[Edges] = []  # for each node, its edges to tensors from before the call
        self._read: list[tuple[weakref.ref[Array], int]] = []  # each with the time of the reading
        self._checksums: list[Array] | None = None

    def _note(self, x: Any) -> Any:
        self._given.append((x, x._data, x._edge))
        return x

    def run(self, inputs: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """Make the first call."""
        with self:
            result = self._function(*inputs, **kwargs)
        self._checksums = _checksums(result)
        return result

    def _saw_op(
        self, op: Op, inputs: Sequence[Any], settings: dict[str, Any], outputs: Sequence[Any]
    ) -> None:
        if not op.effect:
            now = next(versions.clock)
            self._read += [(weakref.ref(storage_of(x._data)), now) for x in inputs if is_tensor(x)]
        if node := _node_of(outputs):
            node.op = _Waiting(op, self, len(self.nodes))
            self.nodes.append(weakref.ref(node))
            self._outlines.append(_outline(node))
            self._outside.append({i: e for i, e in node.edges.items() if e[0].time < self._start})
            node.inputs, node.outputs = _dropped(node.inputs), _dropped(node.outputs)

    def fill(self) -> None:
        """Make the second call, and hand the new nodes' arrays to the old ones."""
        self._check_before()
        # ``x += y`` may have given an argument a new array since.
        was = {id(x): wrap(a, e) for x, a, e in self._given if x._data is not a or x._edge != e}
        inputs, kwargs = _map_tensors(lambda x: was.get(id(x), x), self._arguments)
        with _repeating(self._random_state), enable_grad(), _Recorder() as again:
            checksums = _checksums(self._function(*inputs, **kwargs))
        self._check_after(again.nodes, checksums)
        for reference, new in zip(self.nodes, again.nodes, strict=True):
            if old := reference():
                old.op, old.inputs, old.outputs = new.op, new.inputs, new.outputs
                # The function may have written to one of them first, as in building a mask.
                versions.backdate(saved.alive([*new.inputs, *new.outputs]), new.time, old.time)
            if isinstance(new.op, _Waiting):  # for an inner segment, which must fill the old node
                new.op.segment.nodes[new.op.position] = reference
            new.free()

    def _check_before(self) -> None:
        if self._checksums is None:
            raise RuntimeError(
                f"{self._name} takes a gradient while recompute is running it, but its saved "
                "tensors are not kept. Call grad() or backward() outside recompute."
            )
        for reference, time in self._read:
            if (array := reference()) is not None and versions.last_write(array) > time:
                raise RuntimeError(
                    f"a tensor of shape {list(array.shape)} was overwritten after {self._name} "
                    "read it, so recompute cannot repeat that call. Call backward() before the "
                    "write (an optimizer step, set_value, x[i] = v or -=), or write to a clone()."
                )

    def _check_after(self, nodes: list[Node], checksums: list[Array]) -> None:
        first, second = ([float(x) for x in xs] for xs in (self._checksums or (), checksums))
        pairs = zip(self._outside, nodes, strict=True)
        if list(map(_outline, nodes)) != self._outlines or len(first) != len(second):
            how = "ran other ops"
            advice = "Call eval() or set stop_gradient after backward(), and write to no given view"
        elif any(edges.items() - node.edges.items() for edges, node in pairs):
            how, advice = "used other tensors", "In a loop, pass the loop's variable as an input"
        elif not np.allclose(first, second, rtol=1e-6, atol=0, equal_nan=True):
            how, advice = "gave other values", "Draw random numbers with minigrad, not with numpy"
        else:
            return
        raise RuntimeError(
            f"recompute called {self._name} again for the backward pass, and this time it {how}. "
            f"It must depend on nothing that changes in between. {advice}."
        )


class _Waiting(Op):
    """Stands in for the op of an emptied node, until backward reaches that node's segment."""

    def __init__(self, op: Op, segment: _Segment, position: int) -> None:
        super().__init__(op.name, op.forward, op.backward, kind=op.kind)
        self.segment, self.position = segment, position

    def vjp(self, node: Node, grads: Gradients, needed: Edges) -> Gradients:
        own = self.segment.nodes[self.position]()  # a picture walks copies of the nodes
        assert own is not None
        if own.op is self:
            self.segment.fill()
        own.check()
        node.op, node.inputs, node.outputs = own.op, own.inputs, own.outputs
        assert node.op is not None
        return node.op.vjp(node, grads, needed)


@contextlib.contextmanager
def _repeating(random_state: Any) -> Iterator[None]:
    """Go back to an earlier state of the generator, and leave no trace of having done so."""
    before = generator.bit_generator.state, recompute_state.repeating
    generator.bit_generator.state, recompute_state.repeating = random_state, True
    try:
        yield
    finally:
        generator.bit_generator.state, recompute_state.repeating = before


def _map_tensors(function: Callable[[Any], Any], nest: Any) -> Any:
    """Copy nested lists, tuples and dicts, with a function applied to each tensor in them."""
    if type(nest) is dict:
        return {key: _map_tensors(function, x) for key, x in nest.items()}
    if type(nest) in (list, tuple) or (isinstance(nest, tuple) and hasattr(nest, "_make")):
        return getattr(nest, "_make", type(nest))([_map_tensors(function, x) for x in nest])
    return function(nest) if is_tensor(nest) else nest


def _node_of(outputs: Sequence[Any]) -> Node | None:
    return next((y._edge[0] for y in outputs if is_tensor(y) and y._edge), None)


def _outline(node: Node) -> tuple[Any, ...]:
    assert node.op is not None
    return node.op.name, [*node.edges], [getattr(y, "shape", None) for y in node.outputs]


def _dropped(values: Sequence[Any]) -> list[Any]:
    """Keep the shapes of arrays, and plain numbers. The rest is a fused op's reserve."""
    light = (saved.Dropped, int, float)
    return [
        saved.Dropped(x) if hasattr(x, "base") else x if isinstance(x, light) else None
        for x in values
    ]


def _checksums(result: Any) -> list[Array]:
    """Give two numbers for each tensor in a result, which nearly any change to it would move."""
    if dataclasses.is_dataclass(result) or isinstance(result, SimpleNamespace):
        result = getattr(result, "__dict__", None)
    if isinstance(result, (list, tuple, dict)):
        parts = result.values() if isinstance(result, dict) else result
        return [number for part in parts for number in _checksums(part)]
    if not (is_tensor(result) and result._edge):
        return []
    with np.errstate(all="ignore"):
        sample = result._data.reshape(-1)[:: result._data.size // 64 | 1]
        running = np.cumsum(sample)  # unlike the sizes, it tells of signs and order
        return [np.abs(x).sum(dtype=np.float64) for x in (result._data, running)]
