"""Work out what a line is about to read from outside the function, without running any of it."""

import functools
import importlib.util
import operator
import re
import sys
import types
from typing import Any, NamedTuple

import numpy as np

from minigrad.jit.capture import trust
from minigrad.jit.capture.arguments import StandIn
from minigrad.jit.capture.bytecode import Expression, shadowed
from minigrad.jit.capture.guards import MISSING, Line
from minigrad.jit.capture.reach import UNSEEN, Reach


class Found(NamedTuple):
    """The value of an expression. Only what comes from outside the call has a name."""

    value: Any = UNSEEN
    name: str | None = None


class Reads:
    """Follows paths such as ``self.vocab["pad"]`` step by step, so that only they are guarded.

    Where a path ends, or cannot be followed, the object that it has led to is within reach.
    """

    def __init__(self, reach: Reach) -> None:
        self.attributes: set[str] = set()  # all that the followed lines name
        self.arguments: dict[int, Any] = {}  # the call's tensors, ndarrays and containers, by id
        self.replaced: list[Any] = []  # those of them for which the code was given a stand-in
        self._reach, self._guards = reach, reach.guards
        self._used_is = self._used_type = False
        self._cells: dict[str, list[types.CellType]] = {}  # of the closures that ran, by name
        self._imports: list[str] = []
        self._logs: dict[int, tuple[list[Any], int, str, Line]] = {}  # lists that were appended to
        self._consulted: set[int] = set()

    def enter(self, function: types.FunctionType) -> None:
        """Note that a function from outside is being called."""
        name = function.__name__
        self._guards.add_attribute(function, "__code__", name)
        for defaults in ("__defaults__", "__kwdefaults__"):
            path = f"the defaults of {name}"
            if getattr(function, defaults):
                self._reach.add(self._guards.add_attribute(function, defaults, path), path)
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for variable, cell in cells:
            self._cells.setdefault(variable, []).append(cell)

    def line(self, frame: types.FrameType, expressions: list[Expression]) -> None:
        """Guard what these expressions will read."""
        for expression in expressions:
            self._use(self._value(expression, frame))
        if self.replaced:
            self._check_stand_ins(frame)

    def compares_identities(self) -> bool:
        """Tell whether the code has used ``is``, other than with a constant or a class."""
        functions = operator.is_, operator.is_not, id
        return self._used_is or any(self._reach.name_of(x) is not None for x in functions)

    def _check_stand_ins(self, frame: types.FrameType) -> None:
        """``type`` and ``is`` see through a stand-in, so the line gets the real ndarrays back."""
        named = [x for x in self.replaced if self._reach.name_of(x) is not None]
        if self._used_type and self._reach.name_of(np.ndarray) is not None:
            self._reach.refuse("type() of an ndarray argument (use isinstance)")
        elif named and self.compares_identities():
            self._reach.refuse("`is` on an ndarray argument")
        else:
            return
        variables = frame.f_locals  # a trace function may set them, as a debugger does
        code = frame.f_code
        for variable in {*code.co_varnames, *code.co_cellvars, *code.co_freevars} - shadowed(code):
            if type(x := variables.get(variable)) is StandIn:
                variables[variable] = x._array

    def finish_imports(self) -> None:
        """Take in the modules of the last line's ``import``, which exist only once it has run."""
        for name in [name for name in self._imports if name in sys.modules]:
            self._imports.remove(name)
            self._reach.add(self._guards.add_key(sys.modules, name, name), name)

    def check_logs(self) -> None:
        """Like ``print``, ``append`` may happen just once, as long as the code never looks back."""
        for log, length, name, line in self._logs.values():
            consulted = id(log) in self._consulted or self._reach.name_of(log) is not None
            if consulted and len(log) != length:
                self._guards.line = line
                self._reach.refuse(f"a change to {name} (make it outside)")

    def logged(self) -> list[tuple[list[Any], Line]]:
        """List what was appended to each list, and where."""
        return [(log[length:], line) for log, length, _, line in self._logs.values()]

    def _use(self, *values: Found) -> Found:
        for value, name in values:
            if name is not None:
                self._reach.add(value, name)
        return Found()

    def _use_whole(self, *values: Found) -> Found:
        self._use(*values)
        for value, _ in values:
            self._reach.add_whole(value)
        return Found()

    def _value(self, expression: Expression, frame: types.FrameType) -> Found:
        kind, word, parts = expression
        if kind == "call":
            return self._call(parts[0], [self._value(part, frame) for part in parts[1:]], frame)
        used_type = self._used_type
        values = [self._value(part, frame) for part in parts]
        match kind:
            case "text":  # as in an assert's message
                self._used_type = used_type
            case "is":
                self._used_is |= not any(_is_no_argument(value) for value, _ in values)
                return self._use(*values)
            case "constant":
                return Found(word)
            case "local":
                return self._local(word, frame)
            case "global":
                value = self._guards.add_key(frame.f_globals, word, word)
                return Found(frame.f_builtins.get(word) if value is MISSING else value, word)
            case "attribute":
                return self._attribute(values[0], word)
            case "item":
                return self._item(*values)
            case "import":
                name = importlib.util.resolve_name(word, frame.f_globals.get("__package__") or "_")
                self._imports += [name, trust.package(name)]
                self.finish_imports()
        return self._use_whole(*values)

    def _local(self, variable: str, frame: types.FrameType) -> Found:
        if variable in shadowed(frame.f_code):
            return Found()
        value = frame.f_locals.get(variable, MISSING)
        name = self._reach.name_of(value)
        for cell in self._cells.get(variable, ()) if variable in frame.f_code.co_freevars else ():
            if _content(cell) is value:
                self._guards.add((id(cell), "cell"), functools.partial(_content, cell), variable)
                name = variable
        return Found(value, name)

    def _attribute(self, owner: Found, attribute: str) -> Found:
        self.attributes.add(attribute)
        if owner.name is None or owner.value is MISSING:
            self._reach.add_attributes([attribute])
            return Found()
        value = self._reach.attribute(owner.value, attribute, owner.name)
        return Found() if value is UNSEEN else Found(value, f"{owner.name}.{attribute}".lstrip("."))

    def _item(self, container: Found, key: Found) -> Found:
        (items, name), index = container, key.value
        if name is not None and type(index) in (str, int):
            path = f"{name}.{index}"
            if type(items) is dict or self._reach.is_namespace(items):
                return Found(self._guards.add_key(items, index, path), path)
            if type(items) in (list, tuple) and type(index) is int:
                self._consulted.add(id(items))
                read = functools.partial(_element, items, index)
                return Found(self._guards.add((id(items), "key", index), read, path), path)
        return self._use(container, key)

    def _call(self, callee: Expression, arguments: list[Found], frame: types.FrameType) -> Found:
        if callee.kind != "attribute":
            return self._call_function(self._value(callee, frame), arguments, frame)
        owner = self._value(callee.parts[0], frame)
        if owner.value is object and callee.word in ("__getattribute__", "__setattr__"):
            return self._call_function(Found(getattr), arguments, frame)
        if type(owner.value) is str and callee.word in ("format", "format_map"):
            for field in re.findall(r"{([^{}:!]*)", owner.value):  # as in "{0.rate}"
                self._reach.add_attributes(re.findall(r"\.(\w+)", field))
        if callee.word in ("index", "count", "remove", "format"):  # these compare or print items
            self._use_whole(owner, *arguments)
        if owner.name is not None and arguments:
            if type(owner.value) is list and callee.word == "append":
                log = owner.value, len(owner.value), owner.name, self._guards.line
                self._logs.setdefault(id(owner.value), log)
                return self._use(*arguments)
            if type(owner.value) is dict and callee.word == "get":
                return self._use(self._item(owner, arguments[0]), *arguments[1:])
        return self._call_function(self._attribute(owner, callee.word), arguments, frame)

    def _call_function(
        self, function: Found, arguments: list[Found], frame: types.FrameType
    ) -> Found:
        """A few builtins are steps of a path. Any other function may keep what it is given."""
        called, first = function.value, arguments[0] if arguments else Found()
        if called is globals:
            return Found(frame.f_globals, "globals()")
        if called is type and (first.value is UNSEEN or type(first.value) is StandIn):
            self._used_type = True
        # The standard library's own use of id, as in deepcopy's memo, is harmless.
        users = not trust.is_standard(frame.f_globals.get("__name__"))
        if called is id and users and id(first.value) in self.arguments:
            self._reach.refuse("id() of an argument")
        if type(first.value) is int and trust.makes_generator(called):
            return self._use(*arguments)
        if called is str or called is repr:
            return self._use_whole(*arguments)
        if called is vars and arguments:
            return self._attribute(first, "__dict__")
        if called is len and first.name is not None and type(first.value) in (list, dict, set):
            self._consulted.add(id(first.value))
            self._guards.add_length(first.value, first.name)
            return Found()
        if len(arguments) > 1 and any(called is x for x in (getattr, hasattr, setattr, delattr)):
            if type(attribute := arguments[1].value) is str:
                return self._use(self._attribute(first, attribute), *arguments[2:])
            if first.name is not None:
                self._reach.add_all_of(first.value, first.name)
                return self._use(*arguments[1:])
            self._reach.add_any_attribute()
        return self._use(function, *arguments)


def _is_no_argument(value: Any) -> bool:
    """Tell whether a value is known, and is nothing that ``flatten`` would take apart."""
    known = value is not UNSEEN and value is not MISSING
    return known and not issubclass(type(value), (list, tuple, dict, np.ndarray, StandIn))


def _content(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # the variable has no value yet
        return MISSING


def _element(items: Any, index: int) -> Any:
    return items[index] if -len(items) <= index < len(items) else MISSING
