"""Turn each line of compiled code back into expressions, as far as they name outside state.

An instruction that is not known here only costs precision: whatever lies on the stack then counts
as used in full. So new versions of Python need no new cases.
"""

import bisect
import dis
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType
from typing import Any, Literal, NamedTuple, TypeAlias


class Expression(NamedTuple):
    """``config.sizes[0]`` is an item of an attribute of a global, with a constant for its key."""

    kind: str  # constant, local, global, import, attribute, item, call, is, text or other
    word: Any = None  # the name, or the constant's value
    parts: tuple["Expression", ...] = ()


UNKNOWN = Expression("other")

Fate: TypeAlias = Literal["dropped", "replaced", "unmatched"]

_IDLE = {"NOP", "RESUME", "EXTENDED_ARG", "PUSH_NULL", "PRECALL", "KW_NAMES"}
_ONE_RESULT = {  # the kind of expression, by the first word of the instruction
    **dict.fromkeys(("BINARY", "UNARY", "BUILD", "COMPARE", "CONTAINS"), "other"),
    **{"IS": "is", "FORMAT": "text", "CONVERT": "text"},
}
_NOT_FROM_VALUES = {
    *("KeyError", "AttributeError", "TypeError", "NameError", "StopIteration"),
    *("ImportError", "ModuleNotFoundError", "NotImplementedError"),
}


@functools.lru_cache(maxsize=1024)
def _parse(code: CodeType, positions: bytes) -> dict[int, list[Expression]]:
    lines: dict[int, list[Expression]] = defaultdict(list)
    stack: list[Expression] = []
    assigned: set[tuple[int, str]] = set()  # a line is looked at before it runs, so these are stale
    line, constants = code.co_firstlineno, []

    def pop(count: int) -> tuple[Expression, ...]:
        return tuple([stack.pop() if stack else UNKNOWN for _ in range(count)][::-1])

    def flush(*more: Expression) -> None:
        lines[line] += [*stack, *more]
        stack.clear()

    for name, word, step in _instructions(code):
        if step.is_jump_target:
            flush()
        if not stack and step.positions and step.positions.lineno:
            line = step.positions.lineno
        if name in _IDLE:
            continue
        if name in ("LOAD_CONST", "LOAD_SMALL_INT"):
            stack.append(Expression("constant", word))
            constants.append(word)
        elif name in ("LOAD_FAST", "LOAD_DEREF"):
            stack.append(UNKNOWN if (line, word) in assigned else Expression("local", word))
        elif name == "LOAD_GLOBAL":
            stack.append(Expression("global", word))
        elif name in ("LOAD_ATTR", "LOAD_METHOD"):
            stack.append(Expression("attribute", word, pop(1)))
        elif name in ("STORE_ATTR", "DELETE_ATTR"):
            flush(Expression("attribute", word, pop(1)))
        elif name == "BINARY_SUBSCR" or (name == "BINARY_OP" and step.argrepr == "[]"):
            stack.append(Expression("item", None, pop(2)))
        elif name in ("CALL", "CALL_KW"):  # the keywords' names count as one more argument
            stack.append(Expression("call", None, pop(1 + word + (name == "CALL_KW"))))
        elif kind := _ONE_RESULT.get(name.partition("_")[0]):
            stack.append(Expression(kind, None, pop(1 - dis.stack_effect(step.opcode, step.arg))))
        elif name == "IMPORT_NAME":
            flush(Expression("import", "." * constants[-2] + word))
        elif name == "MATCH_CLASS":  # the pattern may name any attribute
            flush(Expression("attribute", "__getattribute__", (UNKNOWN,)))
        elif step.opcode in dis.haslocal or step.opcode in dis.hasfree:
            if name not in ("MAKE_CELL", "COPY_FREE_VARS"):
                flush(Expression("local", word))
            if name.startswith("STORE"):
                assigned.add((line, word))
        elif step.opcode in dis.hasname and ("GLOBAL" in name or name == "LOAD_NAME"):
            flush(Expression("global", word))
        elif step.opcode in dis.hasname:
            flush(Expression("attribute", word, (UNKNOWN,)))
        else:
            flush()
    return dict(lines)


def expressions(code: CodeType) -> dict[int, list[Expression]]:
    """List the expressions that start on each line."""
    return _parse(code, code.co_linetable)  # equal code objects may differ in their line numbers


def _instructions(code: CodeType) -> Iterator[tuple[str, Any, dis.Instruction]]:
    """Give names and arguments, with the likes of LOAD_FAST_LOAD_FAST split in two."""
    for step in dis.get_instructions(code):
        names = re.findall("(?:LOAD|STORE)_FAST", step.opname) or [step.opname]
        words = step.argval if len(names) > 1 else [step.argval]
        yield from zip(names, words, itertools.repeat(step))


@functools.lru_cache(maxsize=1024)
def attribute_names(code: CodeType) -> frozenset[str]:
    """Give the names that follow a dot, but for the special ones."""
    steps = dis.get_instructions(code)
    names = {step.argval for step in steps if step.opname.endswith(("_ATTR", "_METHOD"))}
    return frozenset(name for name in names if not name.startswith("__"))


@functools.lru_cache(maxsize=1024)
def tried(code: CodeType) -> dict[int, set[Fate]]:
    """Say, for each offset inside a ``try``, what may become of an op's error there."""
    entries = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    handlers = {at: entry.target for entry in entries for at in range(entry.start, entry.end)}
    steps = [step for step in dis.get_instructions(code) if step.opname not in _IDLE]

    @functools.cache
    def fates(handler: int) -> set[Fate]:
        outer = handlers.get(handler, handler)
        return set(_fates(steps, handler)) | (fates(outer) if outer != handler else set())

    return {at: fates(handler) for at, handler in handlers.items()}


def _fates(steps: list[dis.Instruction], handler: int) -> Iterator[Fate]:
    """Walk every path through a handler. ``finally: return`` drops an error as ``except`` does."""
    offsets = [step.offset for step in steps]
    waiting, seen = [bisect.bisect_left(offsets, handler)], set()
    while waiting:
        i = waiting.pop()
        if i in seen or i + 1 >= len(steps):
            continue
        seen.add(i)
        name = steps[i].opname
        if steps[i].opcode in dis.hasjrel:
            waiting.append(bisect.bisect_left(offsets, steps[i].argval))
        if name == "POP_EXCEPT" and steps[i + 1].opname != "RERAISE":
            yield "dropped"
        elif name == "RAISE_VARARGS" and steps[i].arg:
            yield "replaced"
        elif _skips_clause(steps, i):
            yield "unmatched"
        # What a `with` does is up to its __exit__, which is looked at when it runs.
        elif not name.startswith(("RERAISE", "RAISE", "RETURN", "JUMP", "WITH_EXCEPT_START")):
            waiting.append(i + 1)


def _skips_clause(steps: list[dis.Instruction], i: int) -> bool:
    """Tell whether step i jumps over an ``except`` for errors that no tensor's values cause."""
    if steps[i - 1].opname != "CHECK_EXC_MATCH":
        return False
    last = steps[i - 2]
    names = steps[i - 2 - last.argval : i - 2] if last.opname == "BUILD_TUPLE" else [last]
    return all(x.opname == "LOAD_GLOBAL" and x.argval in _NOT_FROM_VALUES for x in names)


def may_return_true(code: CodeType) -> bool:
    """Tell whether a function returns anything but a constant None or False."""
    for before, step in itertools.pairwise(dis.get_instructions(code)):
        if step.opname == "RETURN_CONST" and step.argval:
            return True
        if step.opname == "RETURN_VALUE" and (before.opname != "LOAD_CONST" or before.argval):
            return True
    return False


@functools.lru_cache(maxsize=1024)
def shadowed(code: CodeType) -> frozenset[str]:
    """Name the cells whose name a comprehension borrows. To read one crashes Python 3.13.0."""
    steps = dis.get_instructions(code) if code.co_cellvars else ()
    borrowed = {step.argval for step in steps if step.opname == "LOAD_FAST_AND_CLEAR"}
    return frozenset(borrowed.intersection(code.co_cellvars))
