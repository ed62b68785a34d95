"""Random inputs for the LSTM kernels, and a way to run them on a named CPU backend."""

import numpy as np

from minigrad_kernels import backends, recurrent


def make_case(layout, steps, batch, dtype, ragged=False):
    """Draw every input of forward and backward. Padding, if there is any, holds NaN."""
    random = np.random.default_rng([steps, batch, layout.size])
    state = (layout.num_layers * layout.directions, batch, layout.hidden_size)
    shapes = dict.fromkeys(["h0", "c0", "dh", "dc"], state) | {
        "flat": (layout.size,),
        "x": (steps, batch, layout.input_size),
        "dy": (steps, batch, layout.directions * layout.hidden_size),
    }
    case = {name: random.uniform(-1, 1, shape).astype(dtype) for name, shape in shapes.items()}
    case["flat"] /= layout.hidden_size**0.5
    lengths = random.integers(0, steps + 1, batch) if ragged else None
    if ragged:
        padding = np.arange(steps)[:, None] >= lengths
        case["x"][padding] = case["dy"][padding] = np.nan
    return case | {"layout": layout, "lengths": lengths}


def run_case(case, backend, backwards=1):
    """Run forward once, and backward so many times. Name the results."""
    model = case["layout"], case["flat"]
    before = backends.get_backend()
    backends.set_backend(backend)
    try:
        inputs = case["x"], (case["h0"], case["c0"]), case["lengths"], case.get("masks")
        y, h, c, reserve = recurrent.forward("lstm", *model, *inputs, keep=backwards > 0)
    finally:
        backends.set_backend(before)
    results = {"y": y, "h": h, "c": c}
    for _ in range(backwards):
        grads = recurrent.backward(*model, reserve, case["dy"], case["dh"], case["dc"])
        results |= zip(["dflat", "dx", "dh0", "dc0"], grads, strict=True)
    return results


def assert_close(got, expected):
    """Allow 40 roundings of each array's largest number (at least 1), and no NaN."""
    assert got.keys() == expected.keys()
    for key, value in expected.items():
        bound = 40 * np.finfo(value.dtype).eps * np.abs(value).max(initial=1)
        np.testing.assert_allclose(
            got[key], value, rtol=0, atol=bound, equal_nan=False, err_msg=key, strict=True
        )
