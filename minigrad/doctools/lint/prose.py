"""Compare the types and defaults that people write with the code's. In doubt, they agree."""

import ast
import math
import re
from collections.abc import Container
from typing import NamedTuple

from minigrad.doctools.api.rst_entries import split
from minigrad.doctools.api.signatures import Parameter

# The kinds of value that each word stands for, in lower case and without its module.
_WORDS = {
    "bool boolean": "bool",
    "int integer long": "int",
    "float double": "float",
    "complex": "complex",
    "number scalar numeric real": "int float ?",
    "str string": "str",
    "bytes": "bytes",
    "list": "list",
    "tuple": "tuple",
    "sequence": "list tuple",
    "set": "set",
    "dict mapping ordereddict": "dict",
    "callable function": "callable",
    "tensor variable parameter": "Tensor",
    "ndarray": "ndarray",
    "none nonetype optional 可选 可选的 必选 必填": "",
}
_KINDS = {word: set(kinds.split()) for words, kinds in _WORDS.items() for word in words.split()}
_ALSO = {"list": ["tuple"], "tuple": ["list"], "float": ["int"], "callable": ["object"]}
_UNKNOWN = "?"
_SCALARS = {"bool", "int", "float", "str"}
_SAYS_DEFAULT = re.compile(
    r"(?:默认|缺省|\b[Dd]efaults?)(?:取?值|参数)?\s*(?:设置为|设为|等于|[为是即=]|is\b|to\b)?\s*(?::(?!\w+:`))?\s*"
)
_VALUE = re.compile(
    r"""(?::\w+:)?(`+)\s*(?P<code>[^`]+?)\s*\1
    |(?P<bare>"[^"]*"|'[^']*'|\[[^\]]*\]|\([^)]*\)|[-+]?[\w.]*\w(?:(?<=e)[-+]\d+)?)""",
    re.X | re.A,
)
_PROSE = object()


class Claim(NamedTuple):
    """A default that a sentence gives."""

    text: str
    is_plain: bool  # it starts a clause, so it is of this parameter and not of something else
    is_sentence: bool  # it even starts a sentence, so it hangs on no condition


def kinds(type_: str, classes: Container[str] = ()) -> set[str]:
    """The kinds of value that a type allows at its top level, with "?" for any unknown word."""
    type_ = re.sub(r":\w+:|[`~]", "", type_)
    found: set[str] = set()
    for part in filter(None, split(re.sub(r"\bor\b|或者?|、|/", "|", type_), "|,")):
        match = re.fullmatch(r"(?:\w+\.)*(\w+)\s*(?:[(\[](.+)[)\]]| of .*)?", part)
        word, inside = (match[1].lower(), match[2]) if match else ("", None)
        word = "tensor" if word.endswith("tensor") else word  # sparse, or of any other layout
        if inside and word in ("union", "optional"):
            found |= kinds(inside, classes)
        elif inside and word == "literal":
            found |= {
                kind for each in split(inside) for kind in kinds(type(literal(each)).__name__)
            }
        elif match and match[1] in classes and word not in _KINDS:
            found.add("object")
        elif not _SAYS_DEFAULT.match(part):
            found |= _KINDS.get(word, {_UNKNOWN})
    return found


def type_in_conflict(
    written: str,
    real: Parameter,
    documented: str | None,
    classes: Container[str] = (),
    text: str = "",
) -> str | None:
    """What the code says of a type, if ``written`` cannot mean the same.

    ``documented`` is the docstring's type, which stands in for an annotation that is missing or
    is an alias. Annotations are often narrower or wider than what works, so one that overlaps
    the page counts against it only where the docstring does not side with the page. ``classes``
    are the package's own, which are told from numbers and the like, but not from each other.
    ``text`` follows the type on the page, and may name more types.
    """
    page, annotation, docstring = (
        kinds(t or "", classes) for t in (written, real.type, documented)
    )
    default = kinds(type(real.value).__name__) & _SCALARS
    code = next((each for each in (annotation, docstring) if each and _UNKNOWN not in each), None)
    if not page or _UNKNOWN in page:
        return None
    if code is None:
        fits = default <= _accepted(page) or page & (annotation | docstring) or page - _SCALARS
        return None if fits else f"the default {real.default}"
    if page | code <= {"int", "float"} and page != code:  # people write one for the other
        differs = not page & (code | docstring | default)
    else:
        extra = page - _accepted(annotation | docstring | default)
        mentioned = kinds(",".join(re.findall(r"[A-Za-z]+", text)))
        lacking = (annotation & docstring) - _accepted(page | mentioned)
        is_apart = not (page & _accepted(code) or code & _accepted(page))
        is_sure = _UNKNOWN not in annotation and "object" not in page | code
        differs = is_apart or (bool(extra or lacking) and is_sure)
    if not differs:
        return None
    return real.type if code is annotation else f"{documented} in its docstring"


def _accepted(found: set[str]) -> set[str]:
    """The kinds, and those that may stand for them."""
    return found.union(*(_ALSO.get(kind, ()) for kind in found))


def literal(text: str) -> object:
    """The value that some text spells, if it is a Python literal."""
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return _PROSE


def is_literal(text: str) -> bool:
    """Whether some text is a Python literal."""
    return literal(text) is not _PROSE


def claims(text: str) -> list[Claim]:
    """The defaults that a parameter's text gives: a value after 默认, and then the clause ends."""
    found = []
    for phrase in _SAYS_DEFAULT.finditer(text):
        value = _VALUE.match(text, phrase.end())
        if value and re.match(r"\s*(?:$|[。,;)]|\.(?!\d)|表示|即)", text[value.end() :]):
            before = text[: phrase.start()].rstrip()
            is_plain = re.search(r"(?:^|[^\w`]|其|该参数的?|参数的)$", before)
            is_sentence = re.search(r"(?:^|[-–—:。.;])$", before)
            spelling = (value["code"] or value["bare"]).replace("`", "")
            found.append(Claim(spelling, bool(is_plain), bool(is_sentence)))
    return found


def default_differs(text: str, real: Parameter) -> bool:
    """Whether ``text`` is surely not the default that ``real`` has."""
    value = literal(text)
    if isinstance(real.value, str) and not isinstance(value, str):  # quotes are often left out
        if value is not _PROSE:
            return text.lower() != real.value.lower()
        # A bare word is a string too, unless it may be the name of a constant that holds this one.
        spellings = (real.value.lower(), (real.default or "").lower())
        is_word = re.fullmatch(r"[a-z][a-z\d]*|[A-Z][A-Z\d]*", text)
        return bool(is_word and real.value) and text.lower() not in spellings
    home, _, member = (real.default or "").rpartition(".")
    if value is _PROSE and home.isidentifier() and member.isidentifier():  # ReduceOp.SUM
        written = re.fullmatch(rf"(?:\w+\.)*{home}\.(\w+)", text)
        return bool(written and written[1].strip("_") != member.strip("_"))  # bool_ is bool
    if value is _PROSE or not is_literal(repr(real.value)):
        return False
    return not _same(value, real.value)


def _same(written: object, real: object) -> bool:
    if isinstance(written, list | tuple) and isinstance(real, list | tuple):
        return len(written) == len(real) and all(map(_same, written, real))
    if isinstance(written, list | tuple) and isinstance(real, int):  # a stride of 1 is [1, 1]
        return bool(written) and all(each == real for each in written)
    if isinstance(written, float) and isinstance(real, float) and len(repr(real)) > 12:
        return math.isclose(written, real, rel_tol=0.02)  # 0.33 for a third
    return written == real
