"""Rewrite a function into a generator, so that it can be paused inside any call that it makes.

Each ``f(x)`` becomes ``(yield from FINISH(START(f)(x)))``. Those are two global names, which
``threads`` supplies. The file's name and the line numbers stay as they were.
"""

import ast
import copy
import functools
import inspect
from types import CodeType
from typing import Any

from minigrad_kernels.sim import sources

START, FINISH = "<start>", "<finish>"  # no variable can have these names

_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_NO_YIELD = _COMPREHENSIONS | ast.ClassDef | ast.AsyncFunctionDef


def as_generator(code: CodeType) -> CodeType | None:
    """Give the rewritten code, or None if its source is lost, it calls nothing, or it yields."""
    source = None if code.co_flags & inspect.CO_GENERATOR else sources.find(code)
    new = _rewrite(code, code.co_filename, source) if source else None
    if source is None or new is None:
        return None
    # A function that is defined inside stays as it was, until it is called in its turn.
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    constants = [next(inner) if isinstance(each, CodeType) else each for each in new.co_consts]
    new = new.replace(co_consts=tuple(constants))
    sources.rewritten(new, source)
    return new


@functools.lru_cache(maxsize=256)
def _rewrite(code: CodeType, filename: str, source: sources.Source) -> CodeType | None:
    """``filename`` is for the cache, to which code from two files may look the same."""
    unit = ast.fix_missing_locations(_wrap_calls(source.unit))
    before, after = (sources.walk(sources.compile_like(code, each)) for each in (source.unit, unit))
    new = next(new for old, new in zip(before, after, strict=True) if old == code)
    return new if new.co_flags & inspect.CO_GENERATOR else None


def _wrap_calls(node: Any, may_yield: bool = False) -> Any:
    """Copy a syntax tree, and rewrite its calls wherever Python allows a ``yield``."""
    if isinstance(node, list):
        return [_wrap_calls(item, may_yield) for item in node]
    if not isinstance(node, ast.AST):
        return node
    new = copy.copy(node)
    for name, child in ast.iter_fields(node):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            setattr(new, name, _wrap_calls(child, name == "body"))
        else:
            allowed = may_yield and not isinstance(node, _NO_YIELD) and name != "annotation"
            setattr(new, name, _wrap_calls(child, allowed))
    if not (may_yield and isinstance(new, ast.Call)):
        return new
    new.func = ast.Call(ast.Name(START, ast.Load()), [new.func], [])
    return ast.copy_location(ast.YieldFrom(ast.Call(ast.Name(FINISH, ast.Load()), [new], [])), new)
