"""An rst entry's signature and its list of parameters agree with the code."""

import difflib
import functools
import inspect
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import Any

from minigrad.doctools.api import lookup
from minigrad.doctools.api.rst_entries import Entry, Reference, Written, listed
from minigrad.doctools.api.signatures import Parameter
from minigrad.doctools.lint import prose
from minigrad.doctools.parse.blocks import Place, Problem

Fault = tuple[Place, str]
# An entry that sends its reader to another, or says that it is deprecated, needs no list.
_REFERS = re.compile(
    r"(?:参[考见阅看]|详见|版本的|等价|等同)[^。\n]*(?::\w+:`|>`_)|:\w+:`[^。\n]*(?:别名|版本|一致|相同)|弃用|废弃"
)
_SIGNATURE, _LIST = "the signature", "参数"


class Checker:
    """Checks entries against one package. ``opaque`` names those whose code shows no signature."""

    def __init__(self, package: str) -> None:
        self.package = package
        self.opaque: list[str] = []

    def check(self, page: Reference) -> Iterator[Problem]:
        """Check each entry of a page."""
        yield from page.problems
        times = Counter(entry.name for entry in page.entries)
        absent: list[str] = []
        for entry in page.entries:
            if not entry.name or entry.name.rpartition(".")[0] in absent:
                continue  # it, or its class, has been reported
            try:
                obj = lookup.resolve(entry.name, self.package)
            except LookupError as error:
                absent.append(entry.name)
                yield Problem(entry.place, f"{entry.name}: {error}")
                continue
            for place, message in self._compare(entry, obj, is_overload=times[entry.name] > 1):
                yield Problem(place, f"{entry.name}: {message}")

    def _compare(self, entry: Entry, obj: Any, is_overload: bool) -> Iterator[Fault]:
        if not callable(obj):  # a property, a constant or a module
            if entry.signature and not inspect.isdatadescriptor(obj):
                yield entry.place, f"the page gives it parameters, but it is a {type(obj).__name__}"
            return
        owner, _, short = entry.name.rpartition(".")
        holder = lookup.resolve(owner or self.package, self.package)
        parameters, receiver = lookup.call_parameters(holder, short, obj)
        written = entry.signature
        unbound = {"self", "cls", receiver} - {each.name for each in parameters or []}
        if written and written[0].name in unbound:
            written = written[1:]
        docstring, source = inspect.getdoc(obj) or "", "the code"
        if parameters is None or is_overload:
            names = [each.name for each in written or []]
            if forms := lookup.docstring_signatures(short, docstring, entry.place):
                form = max(forms, key=lambda form: _likeness(names, [e.name for e in form]))
                source = "the code's docstring"
            else:
                self.opaque.append(entry.name)
                if written is None:
                    return
                form, source = written, _SIGNATURE
            parameters = [_as_parameter(each) for each in form]
            docstring = "" if is_overload else docstring
        comparison = _Comparison(parameters, source, docstring, receiver, self._classes)
        if written is not None and source != _SIGNATURE:
            yield from comparison.of_signature(written, entry.place)
        yield from comparison.of_lists(entry)

    @functools.cached_property
    def _classes(self) -> set[str]:
        return lookup.plain_classes(self.package)


class _Comparison:
    """Holds a page to some parameters, which are those of ``source``."""

    def __init__(
        self,
        parameters: Sequence[Parameter],
        source: str,
        docstring: str,
        receiver: str | None,
        classes: Container[str],
    ) -> None:
        self.real = {each.name.lstrip("*"): each for each in parameters}
        self.source, self.docstring, self.receiver = source, docstring, receiver
        self.classes = classes
        # A page need not mention a private parameter, and may spell out what the stars take.
        self.needed = [each.name for each in parameters if each.name[0] not in "*_"]
        self.starred = [each.name for each in parameters if each.name.startswith("*")]

    def of_signature(self, written: Sequence[Written], place: Place) -> Iterator[Fault]:
        yield from self._names(_SIGNATURE, [written], [], place)
        for each in written:
            if (real := self.real.get(each.name)) is None or real.name.startswith("*"):
                continue
            if each.default is None or real.default is None:
                differs = each.default != real.default
            else:
                differs = prose.default_differs(each.default, real)
            if differs:
                says = f"{each.name}={each.default}" if each.default else f"{each.name} no default"
                yield place, f"{_SIGNATURE} gives {says}, but {self._default(real)}"
            if real.keyword_only and not each.keyword_only:
                says = f"{_SIGNATURE} takes {each.name} by position"
                yield place, f"{says}, but {self.source} takes it by keyword only"
            yield from self._type(_SIGNATURE, each, real)

    def of_lists(self, entry: Entry) -> Iterator[Fault]:
        sections = entry.lists or ([entry.inputs] if entry.inputs and not entry.is_class else [])
        if not sections:
            # What the signature lacks too has been reported there.
            shown = self.needed if entry.signature is None else [e.name for e in entry.signature]
            if set(shown) & set(self.needed) and not _REFERS.search(entry.text):
                yield entry.place, f"no {_LIST} section, but {self._has(self.needed)}"
            return
        lists, nested = zip(*map(listed, sections), strict=True)
        if not any(lists) and _REFERS.search("".join(row.text for row in sections[0])):
            return
        inner = [each.name for names in nested for each in names]
        yield from self._names(_LIST, lists, inner, sections[0][0].place)
        for names in lists:
            for each in names:
                real = self.real.get(each.name)
                is_alone = sum(other.place == each.place for other in names) == 1
                if real and not real.name.startswith("*"):
                    yield from self._type(_LIST, each, real)
                    yield from self._stated_default(each, real) if is_alone else ()

    def _names(
        self, where: str, lists: Sequence[Sequence[Written]], nested: Sequence[str], place: Place
    ) -> Iterator[Fault]:
        written = [each for names in lists for each in names]
        names = [each.name for each in written]
        missing = [name for name in self.needed if name not in (*names, *nested)]
        strange = [e for e in written if e.name not in (*self.real, "self", self.receiver)]
        # *args and **kwargs together mostly pass things on, and pages rightly leave them out.
        if where == _SIGNATURE and not strange and len(self.starred) == 1:
            missing += [name for name in self.starred if name.lstrip("*") not in names]
        # A name was changed if it stands just where a missing one should.
        shared = set(names) & set(self.real)
        page_gaps, code_gaps = _gaps(names, shared), _gaps(list(self.real), shared)
        for each in strange:
            gap = page_gaps[each.name]
            there = [name for name in missing if code_gaps[name] == gap]
            here = [e for e in strange[strange.index(each) :] if page_gaps[e.name] == gap]
            near = difflib.get_close_matches(each.name, missing, cutoff=0.75)
            renamed = there[:1] if len(there) == len(here) else near
            if len(renamed) == 1:
                missing.remove(renamed[0])
                yield each.place, f"{where} has {each.name} where {self._has(renamed)}"
            elif not self.starred:
                real = self._has(list(self.real))
                yield each.place, f"{where} has {each.stars}{each.name}, but {real}"
        if missing:
            yield place, f"{where} lacks {', '.join(missing)}, which {self.source} has"
        for section in lists:
            yield from self._order(where, [each for each in section if each.name in self.real])

    def _order(self, where: str, written: Sequence[Written]) -> Iterator[Fault]:
        first: dict[str, Written] = {}
        for each in written:
            if first.setdefault(each.name, each) is not each:
                yield each.place, f"{where} has {each.name} twice, but {self.source} has it once"
        given, due = list(first), [name for name in self.real if name in first]
        if wrong := [index for index, name in enumerate(given) if name != due[index]]:
            span = slice(wrong[0], wrong[-1] + 1)
            order = f"the order {', '.join(given[span])}, but {self._has(due[span])}"
            yield first[given[wrong[0]]].place, f"{where} has {order}"

    def _documented(self, name: str) -> tuple[str | None, str]:
        """The type and the text that the docstring gives a parameter."""
        pattern = rf"^( *){name} ?(?:\((.+?)\))? ?:(.*(?:\n\1 +.*)*)"
        found = re.search(pattern, self.docstring, re.M)
        if found is None:
            return None, ""
        return found[2] and re.sub(r",\s*optional", "", found[2]), found[3]

    def _type(self, where: str, each: Written, real: Parameter) -> Iterator[Fault]:
        documented, _ = self._documented(each.name)
        if conflict := prose.type_in_conflict(each.type, real, documented, self.classes, each.text):
            type_ = re.sub(r"\s*,\s*可选", "", each.type)
            says = f"{where} gives {each.name} the type {type_}"
            yield each.place, f"{says}, but {self._has([conflict])}"

    def _stated_default(self, each: Written, real: Parameter) -> Iterator[Fault]:
        text = re.sub(rf"(?a)\b{each.name} ?= ?", "", f"{each.type}) {each.text}")
        claims = prose.claims(text)
        if real.default is None:
            wrong = [c.text for c in claims if c.is_sentence and prose.is_literal(c.text)]
            if self.source == _SIGNATURE:  # where defaults are often left out
                return
            if "可选" in each.type and not wrong:
                yield each.place, f"{_LIST} marks {each.name} 可选, but {self._default(real)}"
        elif not all(prose.default_differs(claim.text, real) for claim in claims):
            return
        elif real.value is None:  # the page may be saying what None stands for
            meant = re.findall(r"[-\w.]*\w", self._documented(each.name)[1])
            meant += ["", "[]", "()", "{}"]
            sure = [c for c in claims if (c.is_sentence if "None" in text else c.is_plain)]
            wrong = [claim.text for claim in sure if claim.text.strip("'\"") not in meant]
        else:
            wrong = [claim.text for claim in claims if claim.is_plain]
        if wrong:
            says = f"the default {wrong[-1]}"
            yield each.place, f"{_LIST} gives {each.name} {says}, but {self._default(real)}"

    def _has(self, names: Sequence[str]) -> str:
        return f"{self.source} has {', '.join(names) or 'no parameters'}"

    def _default(self, real: Parameter) -> str:
        if real.default is None:
            return f"{self.source} requires it"
        return self._has([f"{real.name}={real.default}"])


def _gaps(names: Sequence[str], shared: set[str]) -> dict[str, str | None]:
    """For each name, the last of the shared names that comes before it."""
    gaps: dict[str, str | None] = {}
    last = None
    for name in names:
        gaps[name] = last
        last = name if name in shared else last
    return gaps


def _likeness(one: Sequence[str], other: Sequence[str]) -> tuple[int, bool]:
    return -len(set(one) ^ set(other)), one == other


def _as_parameter(written: Written) -> Parameter:
    name, value = written.stars + written.name, prose.literal(written.default or "")
    return Parameter(name, written.type or None, written.default, value, written.keyword_only)
