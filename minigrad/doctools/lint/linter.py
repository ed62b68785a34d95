"""Read both books once, and put each page and each public object through the checks."""

import contextlib
import functools
import inspect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from minigrad.doctools.api import entries, lookup
from minigrad.doctools.api.names import Api, Public
from minigrad.doctools.api.rst_entries import Reference
from minigrad.doctools.lint import docstrings, references, stamps, style, translations
from minigrad.doctools.lint.encoding import read_page
from minigrad.doctools.lint.pages import Landmark, Listing, Page, find_pages, parse_page
from minigrad.doctools.parse.blocks import Block, Copy, DocError, Place, Problem, shown
from minigrad.doctools.parse.copy_from import Resolver
from minigrad.doctools.parse.finder import Line


class Edition:
    """The pages of one language, and where each public object has its entry."""

    def __init__(self, language: str, folder: Path, api: Api | None, encoding: str | None) -> None:
        self.language, self.folder = language, folder.resolve()
        self.paths = find_pages(self.folder)
        self.pages: dict[str, Page] = {}
        self.unreadable: dict[str, list[Problem]] = {}
        self.listings: dict[Public, list[tuple[Page, Listing]]] = defaultdict(list)
        for name, path in self.paths.items():
            text, self.unreadable[name] = read_page(path, encoding)
            if text is not None:
                self.pages[name] = page = parse_page(path, text)
                for listing in page.listings:
                    if public := api and api.by_name.get(listing.name):
                        self.listings[public].append((page, listing))

    def references(self, encoding: str | None) -> dict[str, Reference]:
        """The rst pages that have entries. A file that others include is read as part of them."""
        rst = {
            name: page for name, page in self.pages.items() if page.path.suffix.lower() == ".rst"
        }
        read = {name: Reference(page.path, page.text, encoding) for name, page in rst.items()}
        parts = {path for each in read.values() for path in each.included}
        return {
            name: each
            for name, each in read.items()
            if each.entries and rst[name].path not in parts
        }


@dataclass
class Selection:
    """The pages, by relative path, and the public objects that are to be checked or stamped."""

    pages: list[str]
    objects: list[Public]
    is_whole: bool = False


class Linter:
    """The checks on a package and its books. Any of the three may be left out.

    A project whose entries are all rst directives has house rules of its own, so its docstrings
    and its wording are left alone.
    """

    def __init__(
        self,
        api: Api | None,
        english: Path | None,
        chinese: Path | None,
        encoding: str | None = None,
    ) -> None:
        self.api = api
        self.english = Edition("English", english, api, encoding) if english else None
        self.chinese = Edition("Chinese", chinese, api, encoding) if chinese else None
        self.editions = [edition for edition in (self.english, self.chinese) if edition]
        self.resolver = Resolver(encoding)
        pages = self.chinese.pages.values() if self.chinese else []
        has_variable = any(name.endswith(".Variable") for name in (api.by_name if api else []))
        self.style = style.Style(filter(style.is_glossary, pages), has_variable)
        self.references = self.chinese.references(encoding) if self.chinese else {}
        self.checker = references.Checker(api.package) if api else None
        has_listings = any(page.listings for each in self.editions for page in each.pages.values())
        self.has_house_rules = has_listings or not (api and self.references)

    def select(self, targets: Sequence[str] = ()) -> Selection:
        """Select by file, folder or public name; with no target, select everything.

        A page brings the same page in the other language, and the objects that it lists.
        """
        objects = self.api.objects if self.api else []
        paths = [item for edition in self.editions for item in edition.paths.items()]
        if not targets:
            return Selection(sorted({name for name, _ in paths}), objects, is_whole=True)
        pages: set[str] = set()
        chosen: set[Public] = set()
        for target in targets:
            where = Path(target).resolve()
            homes = [
                n for n, r in self.references.items() if any(e.name == target for e in r.entries)
            ]
            if homes and not where.exists():
                pages.update(homes)
            elif self.api and target in self.api.by_name and not where.exists():
                chosen.add(self.api.by_name[target])
            elif not where.exists():
                raise DocError(f"{target} is not a file, a folder or a public name")
            pages.update(name for name, path in paths if path.is_relative_to(where))
            chosen.update(each for each in objects if each.place[0].resolve().is_relative_to(where))
        for edition in self.editions:
            for page in filter(None, map(edition.pages.get, pages)):
                for public in filter(None, map(self._public, page.listings)):
                    chosen.update([public, *public.members])
        if not pages and not chosen:
            raise DocError(f"no page of the book and no public name is in {', '.join(targets)}")
        return Selection(sorted(pages), [public for public in objects if public in chosen])

    def check(self, selection: Selection) -> list[Problem]:
        """Return every problem, in order of file and line."""
        problems = [p for name in selection.pages for p in self._check_page(name)]
        if self.has_house_rules:
            problems += [p for public in selection.objects for p in self._check_object(public)]
        else:
            problems += self._check_coverage(selection)
        if self.api and selection.is_whole and self.has_house_rules:
            top = Place(Path(self.api.modules[self.api.package].__file__ or self.api.package), 1)
            problems += [Problem(top, failure) for failure in self.api.failures.values()]
        return sorted(set(problems))

    def stamp(self, selection: Selection) -> list[str]:
        """Record that the selected Chinese is up to date, and return what that changed."""
        assert self.chinese is not None
        changed, objects, pages = [], set(selection.objects), set(selection.pages)
        for name, page in self.chinese.pages.items():
            old = stamps.load(self.chinese.folder, name)
            due = {stamps.PAGE: self._page_digest(name) if name in pages else None}
            for listing in page.listings:
                public = self._public(listing)
                due[listing.name] = (
                    stamps.of_entry(public) if public and public in objects else None
                )
            new = {key: now for key, digest in due.items() if (now := digest or old.get(key))}
            if any(due.values()) and new != old:
                stamps.save(self.chinese.folder, name, new)
                renewed = [key for key in new if new[key] != old.get(key)]
                changed += [shown(page.path) if key == stamps.PAGE else key for key in renewed]
        return changed

    def _public(self, listing: Listing) -> Public | None:
        return self.api.by_name.get(listing.name) if self.api else None

    def _examples(self, page: Page) -> list[Block | Copy]:
        return [item for scope in self.resolver.document(page.path).scopes for item in scope.items]

    def _page_digest(self, name: str) -> str | None:
        page = self.english.pages.get(name) if self.english else None
        return stamps.of_page(page, self._examples(page)) if page else None

    def _check_page(self, name: str) -> Iterator[Problem]:
        for edition in self.editions:
            yield from edition.unreadable.get(name, [])
            if name not in edition.paths:
                present = next(each.paths[name] for each in self.editions if name in each.paths)
                message = f"no {edition.language} page; write {shown(edition.folder / name)}"
                yield Problem(Place(present, 1), message)
            elif page := edition.pages.get(name):
                yield from self._check_alone(page, edition)
        if self.checker and name in self.references:
            yield from self.checker.check(self.references[name])
        pair = [edition.pages[name] for edition in self.editions if name in edition.pages]
        if len(pair) == 2:
            problems: list[Problem] = []
            english, chinese = (self._landmarks(page, problems) for page in pair)
            yield from problems
            yield from translations.compare(english, chinese)
            place = Place(pair[1].path, 1)
            yield from self._check_stamp(place, stamps.PAGE, self._page_digest(name), pair[0].path)

    def _check_alone(self, page: Page, edition: Edition) -> Iterator[Problem]:
        if self.has_house_rules and not style.is_glossary(page):
            yield from self.style.check(page.path, page.paragraphs)
        for listing in page.listings:
            if self.api and not self._public(listing):
                yield Problem(listing.place, self.api.not_public(listing.name))
        if edition is self.chinese and self.has_house_rules:
            yield from style.check_bold(page)
            for item in self._examples(page):
                if isinstance(item, Block) and self.english:
                    message = "pasted code; write it in the English and take it with COPY-FROM"
                    yield Problem(item.place, message)

    def _landmarks(self, page: Page, problems: list[Problem]) -> list[Landmark]:
        """A page's landmarks in order. What is inside an entry is compared with its docstring."""
        inside = {line.number for listing in page.listings for line in listing.body}
        items = [item for item in self._examples(page) if item.place.line not in inside]
        marks = [mark for mark in page.landmarks if mark.place.line not in inside]
        marks += translations.examples(items, self.resolver, problems)
        for listing in page.listings:
            public = self._public(listing)
            if public and public.kind not in ("method", "property"):
                marks.append(Landmark("entry", public, listing.name, listing.place))
        return sorted(marks, key=lambda mark: mark.place.line)

    def _check_stamp(
        self, place: Place, key: str, digest: str | None, source: object
    ) -> Iterator[Problem]:
        assert self.chinese is not None
        name = place.path.relative_to(self.chinese.folder).as_posix()
        recorded = stamps.load(self.chinese.folder, name).get(key)
        if recorded != digest:
            source = shown(source) if isinstance(source, Path) else source
            state = f"stale: {source} has changed" if recorded else f"not stamped against {source}"
            target = shown(place.path) if key == stamps.PAGE else key
            advice = f"when the Chinese says the same, run doclint with --stamp {target}"
            yield Problem(place, f"{state}; {advice}")

    @functools.cached_property
    def _in_rst(self) -> set[Public]:
        """The public objects that have an rst entry, under any of their names."""
        assert self.api is not None
        found = []
        for entry in (entry for page in self.references.values() for entry in page.entries):
            with contextlib.suppress(LookupError):
                found.append(lookup.resolve(entry.name, self.api.package))
        identities = {id(getattr(obj, "__func__", getattr(obj, "fget", obj))) for obj in found}
        return {public for public in self.api.objects if id(public.obj) in identities}

    def _check_coverage(self, selection: Selection) -> Iterator[Problem]:
        """A folder may hold a few pages of many: it covers a module once it has half its names."""
        modules = defaultdict(list)
        for public in selection.objects:
            if public.kind in ("function", "class") and "._" not in public.name:
                modules[public.name.rpartition(".")[0]].append(public)
        for members in modules.values():
            absent = [public for public in members if public not in self._in_rst]
            if 2 * len(absent) <= len(members) or not selection.is_whole:
                for public in absent:
                    message = f"{public.name} has no Chinese entry; add a py:{public.kind} for it"
                    yield Problem(Place(*public.place), message)

    def _check_object(self, public: Public) -> Iterator[Problem]:
        place = Place(*public.place)
        if public.kind == "constant":
            for edition in self.editions:
                mentions = [f"`{name}`" for name in public.names]
                if not any(m in page.text for page in edition.pages.values() for m in mentions):
                    yield Problem(place, f"no {edition.language} page names {mentions[0]}")
            return
        if not public.docstring.strip():
            yield Problem(place, f"{public.name} has no docstring")
            return
        yield from _located(public.name, place.path, docstrings.check_docstring(public))
        prose = [s for s in public.sections if s.kind != "Examples"]
        lines = [Line(s.line + (s.kind != "Text"), s.text) for s in prose]
        yield from self.style.check(place.path, lines)
        stands_alone = public.kind in ("function", "class")
        if stands_alone and not self._docstring_examples(public):
            yield Problem(place, f"{public.name}: the docstring has no example")
        for edition in self.editions:
            listed = edition.listings.get(public, [])
            # In English, a member comes with its class.
            wanted = stands_alone or edition is self.chinese
            if wanted and not listed and not (edition is self.chinese and public in self._in_rst):
                how = "an {api} block" if edition is self.chinese else "a line in {docstrings}"
                yield Problem(place, f"{public.name} has no {edition.language} entry; add {how}")
            for _, extra in listed[wanted:]:
                yield Problem(extra.place, f"{public.name} has an entry already")
            if listed and edition is self.chinese:
                yield from self._check_entry(public, *listed[0])

    def _docstring_examples(self, public: Public) -> list[Block | Copy]:
        text = inspect.cleandoc(public.docstring)
        for scope in self.resolver.module(public.place[0]).scopes:
            if scope.docstring == text:
                return scope.items
        try:  # the docstring was put together at import time, or lies in another file
            return [self.resolver.resolve(public.name, public.place[0])]
        except DocError:
            return []

    def _check_entry(self, public: Public, page: Page, listing: Listing) -> Iterator[Problem]:
        body = "\n".join(line.text for line in listing.body)
        first = listing.body[0].number if listing.body else listing.place.line
        sections = entries.parse_chinese(body, first)
        faults = docstrings.check_translation(public, sections, listing.place.line)
        yield from _located(listing.name, page.path, faults)
        formulas = [m for m in page.landmarks if m.kind == "formula" and listing.holds(m.place)]
        yield from translations.compare(docstrings.formulas(public), formulas)
        problems: list[Problem] = []
        english = translations.examples(self._docstring_examples(public), self.resolver, problems)
        copies = [item for item in self._examples(page) if listing.holds(item.place)]
        chinese = translations.examples(copies, self.resolver, problems)
        if english and not copies:
            message = f"{listing.name}: no example; add the line 'COPY-FROM: {listing.name}'"
            problems.append(Problem(listing.place, message))
        elif english and not problems:  # a method without one may borrow its class's example
            problems += translations.compare(english, chinese)
        yield from problems
        digest = stamps.of_entry(public)
        yield from self._check_stamp(listing.place, listing.name, digest, Place(*public.place))


def _located(name: str, path: Path, faults: Iterable[docstrings.Fault]) -> Iterator[Problem]:
    return (Problem(Place(path, line), f"{name}: {message}") for line, message in faults)
