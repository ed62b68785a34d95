"""Read an optimizer's ``parameters``, and pair each one with its settings and its state."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from minigrad._base import validation
from minigrad.nn.clip import GradientClip
from minigrad.regularizer import Regularizer
from minigrad.tensor import Tensor

Parameters: TypeAlias = Iterable[Tensor] | Iterable[dict[str, Any]]
WeightDecay: TypeAlias = float | Regularizer
Settings: TypeAlias = dict[str, Any]


@dataclass(eq=False, slots=True)
class Slot:
    """What an optimizer knows of one parameter."""

    index: int
    param: Tensor
    settings: Settings  # one dict for the whole group
    state: dict[str, Any] = field(default_factory=dict)


def read_groups(parameters: Parameters, defaults: Settings, owner: str) -> list[list[Slot]]:
    """Make one slot for each parameter, however often its group lists it."""
    items = _listed(parameters, owner)
    defaults = {name: _checked(name, value) for name, value in defaults.items()}
    groups: list[list[Slot]] = []
    seen: set[Tensor] = set()
    for group in items if all(isinstance(item, dict) for item in items) else [{"params": items}]:
        if "params" not in group or not set(group) <= {"params", *defaults}:
            raise ValueError(
                f"a group of {owner} needs the key 'params', and may have {list(defaults)}, "
                f"but this one has {list(group)}"
            )
        own = {name: _checked(name, value) for name, value in group.items() if name != "params"}
        settings, given = defaults | own, group["params"]
        listed = [given] if isinstance(given, Tensor) else _listed(given, owner)
        params = dict.fromkeys(map(_trainable, listed))
        if not seen.isdisjoint(params):
            raise ValueError("a parameter is in two groups; put it in the one that should rule it")
        groups.append([Slot(i, param, settings) for i, param in enumerate(params, len(seen))])
        seen.update(params)
    if not seen:
        raise ValueError(
            f"{owner} was given no parameters. Check that the model has some, "
            "and that they do not come from a generator that is used up."
        )
    return groups


def _listed(items: Any, owner: str) -> list[Any]:
    # A set has no fixed order, and saved state finds its parameter by position.
    if not isinstance(items, Iterable) or isinstance(items, (Tensor, Mapping, Set, str)):
        raise TypeError(
            f"{owner} needs a list of parameters, not {type(items).__name__}. "
            f"Write {owner}(learning_rate=0.001, parameters=net.parameters()), or parameters=[w]."
        )
    return list(items)


def _trainable(param: Any) -> Tensor:
    if not isinstance(param, Tensor):
        raise TypeError(
            f"parameters must be all tensors or all group dicts, but one is {type(param).__name__}."
            " Pass net.parameters(), and join the lists of several layers with +."
        )
    if not param.is_leaf or param.dtype.kind != "f":
        raise ValueError(
            f"the {param.dtype} tensor of shape {param.shape} cannot be trained: only float leaves "
            "get a gradient. Make one with minigrad.to_tensor(values, stop_gradient=False)."
        )
    return param


def _checked(name: str, value: Any) -> Any:
    if name == "grad_clip":
        if value is not None and not isinstance(value, GradientClip):
            raise TypeError(
                f"grad_clip must be a clip such as nn.ClipGradByGlobalNorm(1.0), not {value!r}"
            )
        return value
    if name == "weight_decay" and (value is None or isinstance(value, Regularizer)):
        return value
    if name in ("use_nesterov", "centered", "amsgrad"):
        if value not in (True, False):
            raise TypeError(f"{name} must be True or False, not {type(value).__name__}")
        return bool(value)
    if name in ("beta1", "beta2", "rho"):
        return validation.number(name, value, below=1)
    return validation.number(name, value)
