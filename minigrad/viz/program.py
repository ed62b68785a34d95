"""A picture of the program that ``to_static`` generated."""

from collections.abc import Callable, Hashable
from typing import Any

from minigrad.jit.ir import Value
from minigrad.jit.static import StaticFunction
from minigrad.viz.diagram import Arrow, Box, Diagram

_OUTPUTS = 3  # named for an op that has several


def diagram_of(function: Callable[..., Any]) -> Diagram:
    """Make a box for each op in the code, and for each value that comes from outside it."""
    static = getattr(function, "_static", getattr(function, "__func__", function))
    if not isinstance(static, StaticFunction):
        raise TypeError(
            f"a {type(function).__name__} has no graph to draw. Call it and draw the Tensor that "
            "it returns, or draw what jit.to_static makes of it."
        )
    module = static._module()
    boxes: dict[Hashable, Box] = {}
    arrows = []
    maker: dict[Value, Hashable] = {}
    for step in (step for steps in module.programs for step in steps):
        for x in step.reads:
            source = module.same.get(x, x)
            if source not in maker:
                maker[source] = source
                name = module.name_of(x, "v")
                boxes[source] = Box(name, "leaf" if x.name else "constant", _shapes([x]))
            arrows.append(Arrow(maker[source], id(step)))
        for position, number in enumerate(step.inputs):
            if isinstance(number, (int, float)):
                boxes[id(step), position] = Box(f"{number:.4g}", "constant")
                arrows.append(Arrow((id(step), position), id(step)))
        shown = step.outputs[:_OUTPUTS]
        names = [module.name_of(y, "v") for y in shown] + ["…"] * (len(step.outputs) > _OUTPUTS)
        title = f"{', '.join(names)} = {step.op.name}" if names else step.op.name
        boxes[id(step)] = Box(title, "op", _shapes(shown), active=step.op.effect)
        maker.update(dict.fromkeys(step.outputs, id(step)))
    return Diagram(boxes or {"empty": Box("no ops", "faded")}, arrows)


def _shapes(values: list[Value]) -> tuple[str, ...]:
    return tuple(f"shape {list(x.shape)}" for x in values if x.shape)
