"""Tell whose each file is, in a platform's export or in a folder for each student.

First go down to the level at which the students lie, since an export may have been wrapped in
folders or zipped again. Then read each name there: as a platform's, or else as a student's own.
"""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from minigrad.classroom.exercise import natural
from minigrad.classroom.packing import Entry, PackingError, Walk

# Name_101_assignsubmission_file_/01a.py, or with no folders Name_101_assignsubmission_file_01a.py.
# Newer versions drop the last underscore of a folder, and the default group has no id.
_MOODLE = re.compile(
    r"(?P<name>.*?)(_(?P<id>\d+))?_assignsubmission_(?P<kind>[a-z\d]+)(_(?P<file>.*))?", re.S
)
_UPLOAD = r"_((?P<upload>\d{1,20})_(?P<file>.+)|(?P<kind>text|link)\.html)"
_CANVAS = (
    re.compile(rf"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z\d]+){_UPLOAD}"),
    re.compile(rf"(?P<name>[^\s.]*?)(?P<late>_LATE|_late)?_(?P<id>\d+){_UPLOAD}"),
)
_CHAOXING = re.compile(r"(?P<id>[A-Za-z]{0,4}\d{3,}[A-Za-z\d]*)[-_](?P<name>.+?)( ?\(\d\))?")
_CODE = (".py", ".ipynb")
_SHEETS = (".csv", ".xls", ".xlsx")
_MOST_WRAPPERS = 4


@dataclass
class Student:
    """One row of the gradebook. ``late`` is None where the export does not say."""

    name: str
    id: str | None = None  # None outside a platform's export
    late: bool | None = None
    entries: list[Entry] = field(default_factory=list)
    typed_online: bool = False

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.id else self.name


def students(export: Entry, ignored: Path | None = None) -> tuple[list[Student], list[str]]:
    """List the students, and the names of the files that are nobody's."""
    ours = ignored and ignored.resolve()
    root = export.opened()
    top = [
        entry
        for entry in root.children()
        if not (isinstance(entry.source, Path) and entry.source.resolve() == ours)
    ]
    entries = _unwrapped(top) or top
    if export.is_archive and not _enrolled(entries):
        entries = _zipped_by_hand(export, entries)
    found: dict[tuple[str, str], Student] = {}
    loose = [name for name in root.escapes if not any(name in e.escapes for e in top)]
    for entry, claim in zip(entries, _claims(entries), strict=True):
        if claim is None:
            loose += [] if entry.name.lower().endswith(".csv") else [entry.name]
            continue
        student = found.setdefault((claim.name, claim.id or ""), replace(claim, entries=[]))
        student.entries += claim.entries
        student.late = student.late or claim.late
        student.typed_online |= claim.typed_online
    return [found[key] for key in sorted(found, key=lambda key: [*map(natural, key)])], loose


def _claims(entries: list[Entry]) -> list[Student | None]:
    """Say whose each entry is. A name that could be chance counts only among its like."""
    names = {entry.name for entry in entries}
    folders = {entry.name for entry in entries if entry.is_folder}
    copies = {entry.name for entry in entries if _is_copy(entry, names)}
    files = [entry for entry in entries if not entry.is_folder and entry.name not in copies]
    is_canvas = sum(bool(_canvas(file)) for file in files) >= max(len(folders), 1)
    is_chaoxing = not folders or any(file.is_archive and _chaoxing(file) for file in files)

    def by_platform(entry: Entry) -> Student | None:
        found = _moodle(entry) or (_canvas(entry) if is_canvas else None)
        return found or (_chaoxing(entry) if is_chaoxing else None)

    is_export = any(by_platform(entry) for entry in entries if entry.name not in copies)

    def by_hand(entry: Entry) -> Student | None:
        # Beside an export, a folder is a student's only if someone has put answers in it.
        if entry.is_folder and (not is_export or _may_hold_answers(entry)):
            return Student(entry.name, entries=[replace(entry, name="")])
        if entry.is_archive and (entry.stem in folders or not folders or _inside(entry)):
            return Student(entry.stem, entries=[entry])
        return None

    return [None if e.name in copies else by_platform(e) or by_hand(e) for e in entries]


def _moodle(entry: Entry) -> Student | None:
    if not (found := _MOODLE.fullmatch(entry.name)):
        return None
    own = replace(entry, name=found["file"] or "")
    return Student(found["name"], found["id"] or "", None, [own], found["kind"] == "onlinetext")


def _canvas(entry: Entry) -> Student | None:
    if not (found := next(filter(None, (each.fullmatch(entry.name) for each in _CANVAS)), None)):
        return None
    own = replace(entry, name=found["file"] or entry.name, upload=int(found["upload"] or 0))
    return Student(found["name"], found["id"], bool(found["late"]), [own], bool(found["kind"]))


def _chaoxing(entry: Entry) -> Student | None:
    if not (found := _CHAOXING.fullmatch(entry.stem)) or entry.name.lower().endswith(_SHEETS):
        return None
    return Student(found["name"], found["id"], None, [entry])


def _enrolled(entries: list[Entry]) -> set[str]:
    """The students whom these names would stand for, in an export."""
    claims = (_moodle(entry) or _canvas(entry) or _chaoxing(entry) for entry in entries)
    return {str(claim) for claim in claims if claim}


def _inside(entry: Entry) -> list[Entry]:
    """Look into a folder or a zip file. If that fails, marking will give the reason."""
    try:
        return entry.children()
    except PackingError:
        return []


def _is_copy(archive: Entry, names: set[str]) -> bool:
    """Whether it is a zip file of a class, which has been unpacked beside it as ``names``."""
    is_on_disk = archive.is_archive and isinstance(archive.source, Path)
    if not is_on_disk or _moodle(archive) or _canvas(archive):
        return False
    inside = _inside(archive)
    if not inside or not {each.name for each in inside} <= names - {archive.name}:
        return False
    inside = inside if len(inside) > 1 else _inside(inside[0])
    return len(_enrolled(inside)) > 1 or (len(inside) > 1 and not _has_code(inside))


def _unwrapped(entries: list[Entry], depth: int = 0) -> list[Entry] | None:
    """Find an export inside folders or zip files: inside one, or inside one for each class."""
    wrappers = [entry for entry in entries if _holds_more(entry) and not _is_empty(entry)]
    rest = [entry for entry in entries if not _holds_more(entry) or _is_empty(entry)]
    if depth == _MOST_WRAPPERS or not wrappers or _enrolled(rest):
        return None
    names, classes = {entry.name for entry in entries}, []
    for wrapper in wrappers:
        if _moodle(wrapper) or _canvas(wrapper):
            return None
        if _is_copy(wrapper, names):
            continue
        inside = _inside(wrapper)
        classes.append(_unwrapped(inside, depth + 1) or inside)
        # 2026-homework.zip is named like one of Chaoxing's students, and must prove to be a class.
        if len(_enrolled(classes[-1])) < (2 if _chaoxing(wrapper) else 1):
            return None
    is_alone = len(classes) == 1 and not any(entry.is_folder for entry in rest)
    if not is_alone and all(len(_enrolled(each)) == 1 for each in classes):
        return None  # a teacher has sorted the export into a folder for each student
    return [*rest, *(entry for each in classes for entry in each)]


def _zipped_by_hand(export: Entry, entries: list[Entry]) -> list[Entry]:
    """Such a zip file holds one student's answers, the students' folders, or a folder of those."""
    folders = [_inside(entry) for entry in entries if entry.is_folder]
    if _has_code(entries) and not any(map(_has_code, folders)):
        return [export]
    is_alone = len(folders) == 1 and not any(entry.is_archive for entry in entries)
    if is_alone and sum(map(_holds_more, folders[0])) > 1 and not _has_code(folders[0]):
        return folders[0]
    return entries


def _holds_more(entry: Entry) -> bool:
    return entry.is_folder or entry.is_archive


def _is_empty(entry: Entry) -> bool:
    return entry.is_folder and not _inside(entry)


def _may_hold_answers(folder: Entry) -> bool:
    """Whether there is code at any depth, or something that cannot be opened."""
    walk = Walk()
    files = (file.name.lower().removesuffix(".txt") for file in walk.files(folder))
    return any(name.endswith(_CODE) for name in files) or bool(walk.faults)


def _has_code(entries: list[Entry]) -> bool:
    return any(entry.name.lower().endswith(_CODE) for entry in entries)
