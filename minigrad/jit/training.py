"""A whole training step as one program: forward, backward from the marked loss, and the update."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from minigrad import distributed, ops
from minigrad._base.variable import wrap
from minigrad.autograd.mode import no_grad
from minigrad.autograd.observer import Observer
from minigrad.autograd.op import Op
from minigrad.autograd.reverse import BackwardStrategy, was_loss
from minigrad.jit import segments
from minigrad.jit.capture.arguments import flatten, unflatten
from minigrad.jit.capture.call import Capture
from minigrad.jit.capture.tracer import Tracer, differentiate, new_leaves
from minigrad.jit.codegen import Module
from minigrad.jit.ir import Program, Step
from minigrad.ops.storage import mark_loss
from minigrad.optimizer import Optimizer
from minigrad.tensor import Tensor
from minigrad_kernels.arrays import Array

_MARK = vars(mark_loss)["op"]


@dataclass(eq=False, slots=True)
class BuildStrategy:
    """Ask :api:`minigrad.jit.to_static` for a whole training step, or for fused kernels.

    Once it has an optimizer, each call of the static function runs forward, runs backward from
    the one tensor that :api:`minigrad.identity_loss` marked, and updates the parameters. The
    outputs need no gradient, and the parameters' ``.grad`` is neither read nor written. Under
    ``no_grad``, a call runs forward only. The gradients of a model that is wrapped in
    :api:`minigrad.DataParallel` are averaged over the ranks, once for each update. See
    :chapter:`20`.

    Args:
        accumulation_factor: Update on every nth call, with the mean of the n gradients. It gives
            the effect of a large batch in the memory of a small one.
        fuse: Compile each run of elementwise ops and reductions along the last axis into one
            kernel, forward and backward, as in :chapter:`26`. It pays for a float32 formula that
            you have written from ops, on large tensors. On 'cpu', a short one with ``sin``, a
            general power or float64's functions can get slower. Results equal eager ones only to
            rounding, and no overflow warns. A kernel takes about a second to compile, and is kept
            on disk. On 'cpu' it needs numba, and on 'sim' it is as slow as any kernel there.

    Examples:
        >>> import minigrad as mg
        >>> w = mg.to_tensor(0.0, stop_gradient=False)
        >>> strategy = mg.jit.BuildStrategy()
        >>> strategy.set_optimizer(mg.optimizer.SGD(0.25, parameters=[w]))
        >>> @mg.jit.to_static(build_strategy=strategy)
        ... def step(target):
        ...     return mg.identity_loss((w - target) ** 2)
        >>> [step(mg.to_tensor(4.0)).item() for _ in range(3)]
        [16.0, 4.0, 1.0]
        >>> w.item()
        3.5

        .. code-block:: pycon
            :name: fuse

            >>> import minigrad as mg
            >>> @mg.jit.to_static(build_strategy=mg.jit.BuildStrategy(fuse=True))
            ... def bump(x):
            ...     return mg.exp(-x * x) + 1
            >>> x = mg.zeros([2]).to("sim")
            >>> first = bump(x)  # the call that is traced runs op by op
            >>> with mg.cuda.profile() as launches:
            ...     bump(x).tolist()
            [2.0, 2.0]
            >>> [launch.kernel for launch in launches]
            ['fused_negative_multiply_exp']
    """

    accumulation_factor: int = 1
    fuse: bool = False
    _optimizer: Optimizer | None = field(default=None, init=False, repr=False)
    _totals: dict[int, Array] = field(default_factory=dict, init=False, repr=False)
    _calls: int = field(default=0, init=False, repr=False)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "accumulation_factor" and isinstance(value, Optimizer):
            raise TypeError("write strategy = BuildStrategy(), then strategy.set_optimizer(...)")
        if name == "accumulation_factor" and (type(value) is not int or value < 1):
            raise ValueError(f"accumulation_factor must be an integer from 1 up, not {value!r}")
        if name == "fuse" and type(value) is not bool:
            raise TypeError(f"fuse must be True or False, not {value!r}")
        object.__setattr__(self, name, value)

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        """Open a pickle that has no ``fuse`` too."""
        for name, value in ({"fuse": False} | state[1]).items():
            setattr(self, name, value)

    def set_optimizer(self, optimizer: Optimizer) -> None:
        """Choose the optimizer that each step ends with.

        Args:
            optimizer: Its parameters are the ones that are trained. Its scheduler is still stepped
                by you.
        """
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"expected an optimizer, not {type(optimizer).__name__}")
        self._optimizer, self._totals, self._calls = optimizer, {}, 0

    def _update(self, *grads: Array | None) -> tuple[()]:
        """Take one call's gradients, in the order of the optimizer's parameters."""
        assert self._optimizer is not None
        if self.accumulation_factor == 1 and not self._calls:
            self._apply(grads)
            return ()
        for i, g in enumerate(grads):
            if g is not None:
                self._totals[i] = self._totals[i] + g if i in self._totals else g.copy()
        self._calls += 1
        if self._calls >= self.accumulation_factor:
            totals, calls, self._totals, self._calls = self._totals, self._calls, {}, 0
            self._apply([totals[i] / calls if i in totals else None for i in range(len(grads))])
        return ()

    def _apply(self, grads: Sequence[Array | None]) -> None:
        assert self._optimizer is not None
        self._optimizer._apply(distributed.average_for_step(self._optimizer._parameters, grads))


class LossFinder(Observer):
    """Notes each tensor that ``identity_loss`` marks, as an array and an edge."""

    def __init__(self) -> None:
        self._marked: list[Tensor] = []

    def _saw_op(
        self, op: Op, inputs: Sequence[Any], settings: dict[str, Any], outputs: Sequence[Any]
    ) -> None:
        if op is _MARK:
            self._marked.append(wrap(outputs[0]._data, outputs[0]._edge))

    def loss(self) -> Tensor:
        """Give the one marked tensor."""
        if len(self._marked) != 1:
            raise ValueError(
                f"a training step needs one loss, but identity_loss marked {len(self._marked)}. "
                "Add up the terms, and end with `return minigrad.identity_loss(loss)`."
            )
        if self._marked[0]._edge is None:
            raise ValueError("the marked loss depends on no trainable tensor")
        if was_loss(self._marked[0]):
            raise ValueError(
                "a training step runs backward and the optimizer itself. Take backward(), step() "
                "and clear_grad() out of the function, and just return the marked loss."
            )
        return self._marked[0]


def check_whole_step(capture: Capture, given: list[Any]) -> None:
    """The program's backward pass ends at its inputs, so nothing may lie or listen beyond them."""
    if any(isinstance(x, Tensor) and x._edge for x in given):
        capture.graph_break("a training step whose argument needs a gradient")
    for x in capture.captured:
        if not x.is_leaf:
            capture.graph_break("a training step that uses part of an earlier graph")
        elif x._edge and x._edge[0].hooks_on(0):
            capture.graph_break("a training step with a hook on a parameter")


def finish_eagerly(strategy: BuildStrategy, loss: Tensor, result: Any) -> Any:
    """Do the backward pass and the update without a program, and give the same results."""
    assert strategy._optimizer is not None
    parameters = strategy._optimizer._parameters
    before = [p._grad for p in parameters]
    try:
        strategy._optimizer.clear_grad(set_to_zero=False)
        with distributed.no_averaging():  # the update does it, just as on a rank that has a program
            loss.backward(BackwardStrategy(sort_sum_gradient=True))
        strategy._update(*[None if p._grad is None else p._grad._data for p in parameters])
    finally:
        for p, g in zip(parameters, before, strict=True):
            p._grad = g
    return _detached(result)


def _detached(result: Any) -> Any:
    outputs: list[Tensor] = []
    return unflatten(flatten(result, outputs, Tensor), (y.detach() for y in outputs))


class CompiledStep:
    """The traced forward pass, with the backward pass and the update appended."""

    def __init__(self, strategy: BuildStrategy, capture: Capture, loss: Tensor) -> None:
        assert strategy._optimizer is not None
        values = [capture.find(p) for p in strategy._optimizer._parameters]
        tracer = Tracer(capture.graph_break)
        for value, array in capture.arrays.items():
            tracer.bind(array, value)
        seed = capture.value_of(loss), ops.ones_like(loss)
        with no_grad(), capture.following_rules(), tracer:
            leaves = new_leaves([x for x in values if x])
            found = differentiate(capture.steps, capture.arrays, leaves, [seed])
        if not found:
            raise ValueError("the marked loss depends on none of the optimizer's parameters")
        grads = [found.get(x) if x else None for x in values]
        update = Op("update", strategy._update, effect=True)
        last = Step(update, list(map(tracer.value_of, grads)), {}, [])
        constants = capture.constants | {x: tracer.arrays[x] for x in tracer.outside}
        forward = replace(capture.program(), constants=constants)
        self.module = Module(strategy.fuse)
        self._step = self._compile(forward, [*tracer.steps, last], strategy.fuse)
        self._captured, self._outline = [x._data for x in capture.captured], capture.outline
        self._strategy, self._first_grads = strategy, [g if g is None else g._data for g in grads]

    def _compile(self, forward: Program, rest: list[Step], fuse: bool) -> Callable[..., Any]:
        if not (fuse or segments.has_segments(forward.steps)):
            return self.module.function(replace(forward, name="step", steps=forward.steps + rest))
        # In two functions, or else ``merge`` would undo what ``recompute`` has done.
        made = {y for step in rest for y in step.outputs}
        saved = [x for step in rest for x in step.reads if x not in made]
        again = segments.recompute(forward, saved)
        first = self.module.function(replace(forward, results=[*forward.results, again.parameters]))
        backward = Program("backward", again.parameters, segments.join(again.steps, rest), [[]])
        second = self.module.function(backward)

        def step(*arrays: Array) -> Any:
            outputs, kept = first(*arrays)
            second(*kept)
            return outputs

        return step

    def __call__(self, given: list[Any]) -> Any:
        arrays = [x._data if isinstance(x, Tensor) else x for x in given]
        return unflatten(self._outline, map(wrap, self._step(*arrays, *self._captured)))

    def first_result(self, capture: Capture, given: list[Any], eager: Any) -> Any:
        """Let the traced call take its step too, and hand over what it computed."""
        grads, self._first_grads = self._first_grads, []
        self._strategy._update(*grads)
        return _detached(eager)
