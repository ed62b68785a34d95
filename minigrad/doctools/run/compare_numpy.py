"""Compare output as scipy-doctest does: read both sides back as values, which must be close."""

import contextlib
import doctest
import re
import warnings
from typing import Any

import numpy as np

from minigrad.doctools.run.compare import Tolerance

TOLERANCE = Tolerance(rtol=1e-2, atol=1e-8)

_VARIES = re.compile(r"# ?(?:[rR]andom|uninitialized)|# may vary")
_DRAWS = re.compile(
    r"plt\.|imshow|set_title|set_[xy]lim|ax\.set\(|# reformatted"
    r"|\.(?:hist|show|title|ylim|[xy]label|set\([xy](?:lim|label)=)"
    r"|\.(?:subplot|axis|plot|bar|text|xlim|set_[xyz]label)\("
)
_TYPES = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
_NAMES = {
    **{name: getattr(np, name) for name in [*_TYPES, "float32", "float64", "dtype"]},
    **{"np": np, "array": np.array, "matrix": np.matrix, "StringDType": np.dtypes.StringDType},
    **{"nan": np.nan, "NaN": np.nan, "nanj": complex(np.nan, np.nan)},
    **{"inf": np.inf, "Inf": np.inf, "infj": complex(0, np.inf)},
    # Enough to build values, so that an output such as exit() is only text.
    "__builtins__": {
        each.__name__: each
        for each in (bool, int, float, complex, str, object, set, frozenset, range, slice)
    },
}


def is_unchecked(source: str) -> bool:
    """Whether this code draws a figure, or says that its output varies."""
    return bool(_VARIES.search(source) or _DRAWS.search(source))


def matches(want: str, got: str, flags: int, tolerance: Tolerance = TOLERANCE) -> bool:
    """Whether the two are equal as text, or close as values."""
    is_free = _VARIES.search(want) or want.lstrip().startswith("#")
    if is_free or re.search(r"at 0x[0-9a-fA-F]+>", got):
        return True
    if doctest.OutputChecker().check_output(want, got, flags):
        return True
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        names = _NAMES | {"masked_array": np.ma.masked_array}
        try:
            values = [eval(each, dict(names)) for each in (want.replace("<BLANKLINE>", ""), got)]
        except Exception:
            pair = _as_expressions(want.strip(), got.strip())
            return pair != (want, got) and matches(*pair, flags, tolerance)
        if any(hasattr(value, "items") for value in values):
            return all(hasattr(value, "items") for value in values) and all(
                matches(str(list(a)), str(list(b)), flags, tolerance)
                for a, b in [values, [value.values() for value in values]]
            )
        return _are_close(values[0], values[1], tolerance)


def _as_expressions(want: str, got: str) -> tuple[str, str]:
    """Take one step from the ways in which numpy prints towards text that Python can read."""
    both = want, got
    if all(text.startswith("[") and text.endswith("]") for text in both):  # print(array)
        want, got = (re.sub(r"(?<=[^\s\[,])\s+(?=[^\s\]])", ", ", text) for text in both)
    elif all(text.startswith("array([") and "..." in text for text in both):  # abbreviated
        shape = re.compile(r"(?s)(.+),\s+shape=(\([\d\s,]+\))(.+)")
        form = r"\1\3, \2" if shape.match(got) else r"\1\3"
        want, got = (shape.sub(form, text).replace("...,", "") for text in both)
    elif any("masked_array" in text and "--" in text for text in both):
        want, got = (text.replace("--", "nan") for text in both)
    else:  # a named tuple stands for its values
        want, got = map(_as_tuple, both)
    return want, got


def _as_tuple(text: str) -> str:
    found = re.search(r"\w+\(\w+=(.+)\)", " ".join(text.split()))
    values = re.split(r", \w+=", found[1]) if found else []
    return f"({', '.join(values)})" if values and len(values) == text.count("=") else text


def _are_close(want: Any, got: Any, tolerance: Tolerance) -> bool:
    def close(a: Any, b: Any) -> bool:
        with contextlib.suppress(Exception):  # an array has no one truth value
            if a == b:
                return True
        return bool(np.allclose(a, b, tolerance.rtol, tolerance.atol, equal_nan=True))

    if {type(want), type(got)} == {list, tuple}:
        return False
    with contextlib.suppress(Exception):
        return close(want, got)
    try:  # a sequence of unlike things
        return all(close(a, b) for a, b in zip(want, got, strict=True))
    except (TypeError, ValueError):
        return False
