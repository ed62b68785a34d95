"""Turn each line of compiled code back into expressions, as far as they name outside state.

An instruction that is not known here only costs precision: whatever lies on the stack then counts
as used in full. So new versions of Python need no new cases.
"""

import dis
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple


class Expression(NamedTuple):
    """``config.sizes[0]`` is an item of an attribute of a global, with a constant for its key."""

    kind: str  # constant, local, global, import, attribute, item, call or other
    word: Any = None  # the name, or the constant's value
    parts: tuple["Expression", ...] = ()


UNKNOWN = Expression("other")

_IDLE = {"NOP", "RESUME", "EXTENDED_ARG", "PUSH_NULL", "PRECALL", "KW_NAMES"}
_ONE_RESULT = ("BINARY_", "UNARY_", "BUILD_", "FORMAT_", "CONVERT_VALUE", "COMPARE_OP")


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
        elif name.startswith(_ONE_RESULT):
            stack.append(
                Expression("other", None, pop(1 - dis.stack_effect(step.opcode, step.arg)))
            )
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
def tried(code: CodeType) -> frozenset[int]:
    """Give the offsets at which an exception would meet an ``except``."""
    entries = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    handlers = {at: entry.target for entry in entries for at in range(entry.start, entry.end)}
    steps = list(dis.get_instructions(code))

    def catches(handler: int) -> bool:  # or else it belongs to a `with` or a `finally`
        names = " ".join(step.opname for step in steps if step.offset >= handler)
        matching = r"PUSH_EXC_INFO (POP_TOP|((?!RERAISE|POP_)\w+ )*CHECK_E\w+_MATCH)"
        return bool(re.match(matching, names)) or (
            handler in handlers and handlers[handler] != handler and catches(handlers[handler])
        )

    catching = set(filter(catches, set(handlers.values())))
    return frozenset(at for at, handler in handlers.items() if handler in catching)


def may_return_true(code: CodeType) -> bool:
    """Tell whether a function returns anything but a constant None or False."""
    for before, step in itertools.pairwise(dis.get_instructions(code)):
        if step.opname == "RETURN_CONST" and step.argval:
            return True
        if step.opname == "RETURN_VALUE" and (before.opname != "LOAD_CONST" or before.argval):
            return True
    return False
