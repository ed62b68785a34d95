"""Without fork, a worker takes another page only if the last one cannot have changed it.

Starting Python and numpy for every page would take most of a second each.
"""

import ast
import operator
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from minigrad._files import TextFileError, read_text
from minigrad.doctools.parse.prompts import syntax_tree

# Libraries that have no settings, or only those that `isolated` puts back.
_PLAIN = {
    "__future__", "abc", "array", "bisect", "cmath", "collections", "contextlib", "copy",
    "dataclasses", "datetime", "enum", "fractions", "functools", "heapq", "io", "itertools", "json",
    "math", "minigrad", "minigrad_kernels", "numbers", "numpy", "operator", "os", "pathlib",
    "pickle", "pprint", "random", "re", "statistics", "string", "struct", "sys", "textwrap", "time",
    "typing",
}  # fmt: skip
# Ways to reach other libraries, and what the plain ones keep in registries and in C.
_REACHES_FURTHER = re.compile(
    r"\b(?:__import__|__builtins__|exec|eval|get_ipython|install_as|(?:un)?register\w*|tzset"
    r"|setbufsize|seterrcall|set_bit_generator|define_op|putenv|unsetenv|umask|dup2|Popen|system"
    r"|modules|meta_path|path_hooks|argv|addaudithook|set(?:trace|profile|switchinterval)"
    r"|set_(?:int_max_str_digits|asyncgen_hooks))\b"
)


class Snapshot:
    """What the plain libraries' modules and classes hold, to tell if a page has patched one."""

    def __init__(self) -> None:
        self._known = set(sys.modules)
        names = [name for name in self._known if name.partition(".")[0] in {*_PLAIN, "builtins"}]
        modules = [vars(sys.modules[name]) for name in names if sys.modules[name]]
        classes = {id(v): vars(v) for each in modules for v in each.values() if isinstance(v, type)}
        self._held = [(each, dict(each)) for each in [*modules, *classes.values()]]

    def imported_files(self) -> dict[str, str | None]:
        """Return the file of each module that has been imported since."""
        new = sys.modules.keys() - self._known
        return {name: getattr(sys.modules[name], "__dict__", {}).get("__file__") for name in new}

    def is_intact(self, sources: Iterable[str], imported: dict[str, str | None]) -> bool:
        """After the settings are back: whether this code left the process as it found it."""
        own = {name: file for name, file in imported.items() if name not in sys.modules}
        allowed = _PLAIN | {name.partition(".")[0] for name in own}
        try:
            texts = [*sources, *(read_text(Path(file)) for file in own.values() if file)]
            if not all(_is_plain(text, allowed) for text in texts):
                return False
        except TextFileError:
            return False
        return all(_is_same(now, before) for now, before in self._held)


def _is_plain(source: str, allowed: set[str]) -> bool:
    """Whether code imports only these packages, and assigns to nothing inside them."""
    if not (tree := syntax_tree(source)):  # it may be a cell, which started IPython
        return False
    nodes = list(ast.walk(tree))
    packages, bound = set(), set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            bound |= {(each.asname or each.name).partition(".")[0] for each in node.names}
            modules = [each.name for each in node.names]
            if isinstance(node, ast.ImportFrom):
                modules = [] if node.level else [node.module or ""]
            packages |= {module.partition(".")[0] for module in modules}
    stores = (each for each in nodes if isinstance(each, ast.Attribute | ast.Subscript))
    targets = [ast.unparse(each) for each in stores if not isinstance(each.ctx, ast.Load)]
    patches = any(re.split(r"\W", target)[0] in bound for target in targets)
    return packages <= allowed and not patches and not _REACHES_FURTHER.search(source)


def _is_same(now: Mapping[str, Any], before: dict[str, Any]) -> bool:
    """A package may gain what it loads on first use, and minigrad keeps counters of its own."""
    if len(now) == len(before) and all(map(operator.is_, now.values(), before.values())):
        return True
    gained = now.keys() - before.keys() - {"__warningregistry__", "__slotnames__"}
    changed = [old for name, old in before.items() if name not in now or now[name] is not old]
    if before.get("__name__") == "sys":  # its path is put back as a copy
        changed = [old for old in changed if old is not before["path"]]
    if str(before.get("__name__")).startswith("minigrad"):
        changed = list(filter(callable, changed))
    return not changed and (not gained or "__path__" in now)
