"""Copy a state dict's values into a layer's tensors: all of them, or after an error none."""

import numpy as np

from minigrad._base.caller import warn
from minigrad.ops.coercion import TensorLike
from minigrad.ops.storage import as_value
from minigrad.tensor import Tensor


def load_values(
    own: dict[str, Tensor], given: dict[str, TensorLike]
) -> tuple[list[str], list[str]]:
    """Write the values, and list the keys that are missing and those that are unexpected."""
    copies = {k: as_value(given[k], x).detach().clone() for k, x in own.items() if k in given}
    for key, value in copies.items():
        if value.shape != own[key].shape:
            raise ValueError(
                f"{key} has shape {value.shape} in the state dict, but {own[key].shape} in the "
                "layer. Nothing was loaded."
            )
    missing, unexpected = [k for k in own if k not in given], [k for k in given if k not in own]
    if missing or unexpected:
        warn(f"missing keys: {missing}; unexpected keys: {unexpected}")
    _warn_of_conflicts(own, copies)
    for key, value in copies.items():
        own[key].set_value(value)
    return missing, unexpected


def _warn_of_conflicts(own: dict[str, Tensor], values: dict[str, Tensor]) -> None:
    """Notice two values for one tied weight."""
    last = {id(own[key]): key for key in values}
    for key, value in values.items():
        winner = last[id(own[key])]
        if winner != key and not np.array_equal(value, values[winner], equal_nan=True):
            warn(
                f"{key} and {winner} are one tensor here, but the state dict has different values "
                f"for them. Those of {winner} were loaded; untie the two to keep both."
            )
