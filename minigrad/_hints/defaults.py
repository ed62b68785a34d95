"""Paddle's keywords that we lack. Each is accepted at its default, which is what we always do."""

from typing import Any

# The keyword, its default, and the functions, classes and methods that take it in Paddle.
_ROWS: list[tuple[str, Any, str]] = []

DEFAULTS: dict[str, dict[str, list[Any]]] = {}
for _keyword, _default, _takers in _ROWS:
    for _taker in _takers.split():
        DEFAULTS.setdefault(_taker, {}).setdefault(_keyword, []).append(_default)
