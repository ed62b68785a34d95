"""What the markup around a block asks for: Sphinx's options, and other test runners' markers."""

import ast
import platform
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from minigrad.doctools.parse.blocks import DocError, Markup

_SYBIL = re.compile(r"skip:\s*(\w*)\s*(.*)", re.DOTALL)
_SKIP_NEXT = re.compile(
    r"doctest-skip::|doctest-remote-data::|pytest-codeblocks:skip|phmdoctest-skip"
    r"|(?:pytest\.|phmdoctest-)mark\.skip(?:\(.*\))?"
)
_SKIP_REST = re.compile(r"doctest-(?:skip|remote-data)-all:*|pytest-codeblocks:skipfile")
_REQUIRES = re.compile(r"doctest-requires(-all)?::(.*)")
_OTHER = re.compile(
    r"(?:doctest-|phmdoctest-|pytest-codeblocks:|pytest\.mark\.)[\w.-]+"
    r"|clear-namespace|invisible-code-block"
)
# pytest-markdown-docs and pytest-examples put theirs after the language of a fence.
_IN_FENCE = re.compile(r"""\bnotest\b|\btest=["']?skip""")


@dataclass
class Markers:
    """The markers that are in force at some point of a page."""

    next: Markup | None = None
    rest: Markup | None = None

    def read(self, comment: str) -> str | None:
        """Obey a comment if it is a marker. Return the name of one that is not supported."""
        comment = comment.strip()
        skip = Markup(skip=f"marked {comment.rstrip(':')!r}")
        if (sybil := _SYBIL.fullmatch(comment)) and sybil[1] in ("next", "start", "end"):
            if sybil[2].startswith("if"):
                skip = Markup(skip_if=(_first_argument(sybil[2].removeprefix("if")),))
            if sybil[1] == "next":
                self.next = skip
            else:
                self.rest = skip if sybil[1] == "start" else None
        elif _SKIP_NEXT.fullmatch(comment):
            self.next = skip
        elif _SKIP_REST.fullmatch(comment):
            self.rest = skip
        elif found := re.fullmatch(r"doctest-skip::\s*(\w+)", comment):
            self.next = Markup(skip_if=(f"__import__('sys').platform == {found[1]!r}",))
        elif found := _REQUIRES.fullmatch(comment):
            needs = Markup(needs=tuple(re.findall(r"(?<![\w.])[A-Za-z_]\w*", found[2])))
            self.next, self.rest = (self.next, needs) if found[1] else (needs, self.rest)
        elif found := _OTHER.match(comment):
            return found[0]
        return None

    def read_fence(self, info: str) -> None:
        """Obey a marker on the opening line of a fence."""
        if found := _IN_FENCE.search(info):
            self.next = Markup(skip=f"marked {found[0]!r}")

    def take(self, markup: Markup) -> Markup:
        """Add to a block's own markup what the markers ask of it."""
        for marker in filter(None, [self.next, self.rest]):
            markup = replace(
                markup,
                skip=markup.skip or marker.skip,
                skip_if=markup.skip_if + marker.skip_if,
                needs=markup.needs + marker.needs,
            )
        self.next = None
        return markup


def sphinx_markup(argument: str, options: Mapping[str, str]) -> Markup:
    """Read the groups and the options of one of sphinx.ext.doctest's directives."""
    known = {"hide", "trim-doctest-flags", "no-trim-doctest-flags", "name", "caption", "class"}
    if unknown := options.keys() - known - {"options", "skipif", "pyversion"}:
        raise DocError(f"unknown option :{min(unknown)}:; give :options:, :skipif: or :pyversion:")
    groups = tuple(group.strip() for group in argument.split(",") if group.strip())
    conditions = (options["skipif"],) if "skipif" in options else ()
    versions = options.get("pyversion", "")
    try:
        fits = SpecifierSet(versions).contains(platform.python_version().rstrip("+"), True)
    except InvalidSpecifier:
        raise DocError(f":pyversion: takes a range such as '>= 3.12', not {versions!r}") from None
    skip = None if fits else f"needs Python {versions}"
    return Markup(groups or Markup.groups, options.get("options", ""), skip, conditions)


def _first_argument(call: str) -> str:
    """Return the condition of Sybil's ``if(condition, reason="...")``."""
    try:
        match ast.parse(f"f{call.strip()}", mode="eval").body:
            case ast.Call(args=[condition, *_]):
                return ast.unparse(condition)
    except SyntaxError:
        pass
    raise DocError("cannot read this condition; write one like skip: next if(sys.maxsize < 2**32)")
