"""A docstring agrees with the real signature, and a Chinese entry agrees with the docstring."""

import inspect
import re
from collections.abc import Iterator, Sequence

from minigrad.doctools.api.entries import HEADINGS, LISTS, Item, Section, find
from minigrad.doctools.api.names import Public
from minigrad.doctools.api.signatures import Parameter, same_type
from minigrad.doctools.lint.pages import Landmark, formula
from minigrad.doctools.parse.blocks import Place

Fault = tuple[int, str]  # a line and a message
_INSISTS = re.compile(r"\b(?:It\s+must\s+be\s+given|It\s+is\s+required|Required)\.")
_MATH = re.compile(r"^( *)\.\. math::(.*(?:\n(?: *$|\1 +.*))*)", re.M)


def check_docstring(public: Public) -> Iterator[Fault]:
    """Check a docstring that is not empty. What it leaves to the signature cannot be wrong."""
    line, sections = public.place[1], public.typed_sections
    yield from _check_layout(sections, line, chinese=False)
    if public.kind == "property":
        return
    real = public.signature
    yield from _check_parameters("Args", sections, real.parameters, line)
    if public.kind == "class":
        if call := public.call_signature:
            yield from _check_parameters("Inputs", sections, call.parameters, line)
            yield from _check_result("Outputs", sections, call.returns, line, needed=True)
    else:
        yields = inspect.isgeneratorfunction(inspect.unwrap(public.obj))
        needed = (public.kind == "function" or bool(real.parameters)) and not yields
        yield from _check_result("Returns", sections, real.returns, line, needed)


def check_translation(public: Public, sections: Sequence[Section], line: int) -> Iterator[Fault]:
    """Check a Chinese entry that starts on ``line``. Types and defaults may be left to the page."""
    yield from _check_layout(sections, line, chinese=True)
    call = public.call_signature
    real = {"Args": public.signature.parameters, "Inputs": call.parameters if call else []}
    for kind, heading in HEADINGS.items():
        english, chinese = find(public.typed_sections, kind), find(sections, kind)
        if kind == "Examples":
            continue
        if english and not chinese:
            yield line, f"no {heading}： section, though the docstring has {kind}"
        elif chinese and not english:
            yield chinese.line, f"a {heading}： section, though the docstring has no {kind}"
        elif english and chinese:
            if chinese.type and not same_type(chinese.type, english.type or ""):
                yield chinese.line, f"the type is {english.type}, not {chinese.type}"
            yield from _check_names(chinese, [item.name for item in english.items if item.name])
            yield from _check_facts(chinese.items, english.items, real.get(kind, []))


def formulas(public: Public) -> list[Landmark]:
    """The display formulas of a docstring."""
    (path, first), text = public.place, public.docstring
    return [
        formula(found[2], Place(path, first + text.count("\n", 0, found.start())))
        for found in _MATH.finditer(text)
    ]


def _check_layout(sections: Sequence[Section], line: int, chinese: bool) -> Iterator[Fault]:
    form = "- name：说明" if chinese else "name: what it is"
    if not sections or sections[0].kind != "Text":
        yield line, "start with a sentence that says what it is for"
    seen = set()
    for section in sections:
        heading = HEADINGS.get(section.kind) if chinese else section.kind
        if section.kind in seen and section.kind not in ("Text", "Note", "Examples"):
            yield section.line, f"a second {heading} section; make the two one"
        if not section.text.strip():
            yield section.line, f"the {heading} section is empty; indent its text under it"
        seen.add(section.kind)
        for item in section.items if section.kind in LISTS else []:
            if not item.name:
                yield item.line, f"cannot read this line of {heading}; write '{form}'"
            elif not item.text:
                yield item.line, f"say what {item.name} is"


def _check_parameters(
    kind: str, sections: Sequence[Section], parameters: Sequence[Parameter], line: int
) -> Iterator[Fault]:
    section = find(sections, kind)
    if section is None:
        if parameters:
            yield line, f"no {kind}: section for {', '.join(each.name for each in parameters)}"
        return
    yield from _check_names(section, [each.name for each in parameters])
    by_name = {each.name: each for each in parameters}
    for item in section.items:
        if real := by_name.get(item.name):
            yield from ((item.line, message) for message in _disagreements(item, real))


def _disagreements(item: Item, real: Parameter) -> Iterator[str]:
    if item.type is None:
        yield f"give the type of {item.name}: annotate it, or write '{item.name} (type): ...'"
    elif real.type and not item.required and not same_type(item.type, real.type):
        yield f"the type of {item.name} is {real.type}, not {item.type}"
    if item.optional and _INSISTS.search(item.text):
        yield f"{item.name} would be shown as optional; write '{item.name} (required): ...'"
    if real.default is None or item.required:
        if item.default is not None or (item.optional and not item.name.startswith("*")):
            yield f"{item.name} has no default, so it is not optional"
        return
    if not item.optional:
        yield f"{item.name} has a default, so mark it: '({real.type or item.type}, optional)'"
    if item.default is None:
        yield f"end the text of {item.name} with 'Default: {real.default}.'"
    elif not real.has_default(item.default):
        yield f"the default of {item.name} is {real.default}, not {item.default}"


def _check_result(
    kind: str, sections: Sequence[Section], type_: str | None, line: int, needed: bool
) -> Iterator[Fault]:
    section = find(sections, kind)
    if section is None:
        if needed and type_ not in (None, "None", "NoReturn", "Never"):
            yield line, f"no {kind}: section; say there what the {type_} is"
    elif section.type is None:
        yield section.line + 1, f"annotate the result, or start {kind} with the type: 'type: ...'"
    elif type_ and not same_type(section.type, type_):
        yield section.line + 1, f"the type under {kind} is {type_}, not {section.type}"


def _check_names(section: Section, expected: Sequence[str]) -> Iterator[Fault]:
    items = [item for item in section.items if item.name]
    written = [item.name for item in items]
    for item in items:
        if item.name not in expected:
            yield item.line, f"there is no {item.name}; expected {', '.join(expected) or 'none'}"
    if missing := [name for name in expected if name not in written]:
        yield section.line, f"nothing is said of {', '.join(missing)}"
    known = [item for item in items if item.name in expected]
    in_order = [name for name in expected if name in written]
    for item, name in zip(known, [*in_order, None], strict=False):
        if item.name != name:
            yield item.line, f"{item.name} is out of order or repeated: {', '.join(expected)}"
            break


def _check_facts(
    chinese: Sequence[Item], english: Sequence[Item], parameters: Sequence[Parameter]
) -> Iterator[Fault]:
    """Where a Chinese line does give a type or a default, it must be right."""
    originals = {each.name: each for each in english}
    by_name = {each.name: each for each in parameters}
    for item in chinese:
        original, real = originals.get(item.name), by_name.get(item.name)
        if original and item.type and not same_type(item.type, original.type or ""):
            yield item.line, f"the type of {item.name} is {original.type}, not {item.type}"
        if original and (item.type or item.optional) and item.optional != original.optional:
            yield item.line, f"{item.name} is {'' if original.optional else 'not '}optional (可选)"
        if real and item.default is not None and not real.has_default(item.default):
            yield item.line, f"the default of {item.name} is {real.default}, not {item.default}"
