"""A model's two checkpoints, under Paddle's names: PATH.pdparams and PATH.pdopt."""

import os
from collections.abc import Mapping

import numpy as np

from minigrad import checkpoint
from minigrad._base.caller import warn
from minigrad.nn.layer import Layer
from minigrad.optimizer import Optimizer

WEIGHTS, STATE = ".pdparams", ".pdopt"


def _stem(path: str | os.PathLike[str]) -> str:
    stem = os.fspath(path)
    if not os.path.basename(stem):
        raise ValueError(f"the path must end in a name, as 'run/final' does, but it is {stem!r}")
    return stem


def save(network: Layer, optimizer: Optimizer | None, path: str | os.PathLike[str]) -> None:
    """Write the weights, and the optimizer's state if there is one."""
    checkpoint.save(network.state_dict(), _stem(path) + WEIGHTS)
    if optimizer:
        checkpoint.save(optimizer.state_dict(), _stem(path) + STATE)


def load(
    network: Layer, optimizer: Optimizer | None, path: str | os.PathLike[str], skip_mismatch: bool
) -> None:
    """Read both back, or after an error neither."""
    stem = _stem(path)
    if not os.path.exists(stem + WEIGHTS):
        stem = stem.removesuffix(WEIGHTS).removesuffix(STATE)
    if not os.path.exists(stem + WEIGHTS):
        raise FileNotFoundError(
            f"there is no {stem + WEIGHTS}. Give the path that Model.save was given; in the "
            "save_dir of fit, that is 'final' or the number of an epoch."
        )
    saved, own = checkpoint.load(stem + WEIGHTS), network.state_dict()
    if not isinstance(saved, Mapping):
        raise ValueError(f"{stem + WEIGHTS} holds a {type(saved).__name__}, not a state dict")
    faults = {
        key: f"{key} has shape {list(np.shape(saved[key]))} there, but {x.shape} here"
        if key in saved
        else f"{key} is missing"
        for key, x in own.items()
        if key not in saved or list(np.shape(saved[key])) != x.shape
    }
    if faults:
        report = f"{stem + WEIGHTS} does not fit the network: {'; '.join(faults.values()):.1000}"
        if not skip_mismatch:
            raise ValueError(f"{report}. Nothing was loaded; skip_mismatch=True loads the rest.")
        warn(f"{report}. These were skipped, and so was the optimizer's state.")
    elif optimizer and os.path.exists(stem + STATE):
        try:
            optimizer.set_state_dict(checkpoint.load(stem + STATE))
        except ValueError as error:
            raise ValueError(
                f"{stem + STATE}: {error} Nothing was loaded; reset_optimizer=True loads the "
                "weights alone."
            ) from None
    network.set_state_dict({**saved, **{key: own[key] for key in faults}})
