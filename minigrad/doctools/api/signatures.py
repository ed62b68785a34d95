"""An object's signature as its source spells it, so that a type alias keeps its name."""

import ast
import enum
import inspect
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minigrad.doctools.api.quoting import Definition, parse_file, statements
from minigrad.doctools.parse.prompts import first_line


@dataclass(frozen=True)
class Parameter:
    """One parameter. ``type`` and ``default`` are source text, or None where there is none."""

    name: str  # with its stars
    type: str | None
    default: str | None
    value: object  # of the default
    keyword_only: bool = False

    def has_default(self, text: str) -> bool:
        """Whether ``text`` spells the default: 1e-3 and 0.001 both do, but 1 is not True."""
        try:
            written = ast.literal_eval(text)
        except (ValueError, SyntaxError):
            return text == self.default
        both_numbers = {type(written), type(self.value)} <= {int, float}
        return (both_numbers or type(written) is type(self.value)) and written == self.value


@dataclass(frozen=True)
class Signature:
    """The parameters without ``self``, the result's type, and the call as a page shows it."""

    parameters: list[Parameter]
    returns: str | None
    text: str


def definition(obj: Any) -> tuple[Path, Definition] | None:
    """Find the statement that defines a function or class, looking through decorators."""
    obj = inspect.unwrap(obj)
    try:
        path = Path(inspect.getfile(obj))
        _, tree = parse_file(path)
    except (TypeError, OSError, SyntaxError):  # built in, compiled or generated
        return None
    name = obj.__code__.co_qualname if inspect.isfunction(obj) else obj.__qualname__
    for node in statements(tree, name.replace(".<locals>", "")):
        if isinstance(node, Definition) and (
            not inspect.isfunction(obj) or first_line(node) == obj.__code__.co_firstlineno
        ):
            return path, node
    return None


def signature(obj: Any, is_method: bool = False) -> Signature:
    """Read the signature of a function, or of a class's constructor."""
    try:
        real = list(inspect.signature(obj).parameters.values())[is_method:]
    except (TypeError, ValueError):  # a subclass of a built-in type, such as an exception
        real = []
    if isinstance(obj, enum.EnumType):  # its members are named, and never constructed
        real = []
    annotations, defaults = _source_text(obj)
    parameters: list[Parameter] = []
    shown: list[str] = []
    for each in real:
        stars = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}.get(each.kind.name, "")
        default = None
        if each.default is not each.empty:
            default = _spell(each.default, defaults.get(each.name))
        keyword_only = each.kind is each.KEYWORD_ONLY
        if keyword_only and not any(text.startswith("*") for text in shown):
            shown.append("*")
        shown.append(stars + each.name + ("" if default is None else f"={default}"))
        type_ = annotations.get(each.name)
        parameters.append(Parameter(stars + each.name, type_, default, each.default, keyword_only))
    returns = None if inspect.isclass(obj) else annotations.get("return")
    return Signature(parameters, returns, f"({', '.join(shown)})")


def same_type(one: str, other: str) -> bool:
    """Compare two spellings of a type, whatever their spaces and quotes."""
    return re.sub(r"""[\s"'`]""", "", one) == re.sub(r"""[\s"'`]""", "", other)


def _spell(value: object, source: str | None) -> str:
    if source is None or isinstance(value, int | float | str | None):
        return re.sub(r"(?<=\de-)0", "", repr(value))  # 1e-8, as people write it
    return source


def _source_text(obj: Any) -> tuple[dict[str, str], dict[str, str]]:
    """The text of each annotation and of each default, by parameter name."""
    found = definition(obj.__init__) if inspect.isclass(obj) else None
    node = (found or definition(obj) or (None, None))[1]
    annotations: dict[str, ast.expr | None] = {}
    defaults: dict[str, ast.expr | None] = {}
    if isinstance(node, ast.ClassDef):  # a dataclass or a named tuple
        for line in node.body:
            if isinstance(line, ast.AnnAssign):
                annotations[ast.unparse(line.target)] = line.annotation
    elif node is not None:
        args = node.args
        every = [arg for arg in ast.iter_child_nodes(args) if isinstance(arg, ast.arg)]
        annotations = {arg.arg: arg.annotation for arg in every} | {"return": node.returns}
        last_first = [arg.arg for arg in reversed(args.posonlyargs + args.args)]
        defaults.update(zip(last_first, reversed(args.defaults), strict=False))
        defaults.update(zip((arg.arg for arg in args.kwonlyargs), args.kw_defaults, strict=True))
    return _unparse(annotations), _unparse(defaults)


def _unparse(nodes: dict[str, ast.expr | None]) -> dict[str, str]:
    # A forward reference is written in quotes, which a reader does not need.
    return {name: ast.unparse(node).strip("'") for name, node in nodes.items() if node}
