"""The files that a student is given.

A private set's hand-out has no solutions to compare with. In their place, its ``checks`` folder
holds the notes that the solutions left on a few sample inputs.
"""

import ast
import json
import os
import re
import secrets
import warnings
from collections.abc import Sequence
from pathlib import Path

from minigrad._files import create_file, read_text, replace_file
from minigrad.classroom.exercise import Check, Exercise, ExerciseError, bundled_dir, in_language
from minigrad.classroom.marking import SEEDS, Key, gist
from minigrad.classroom.messages import effort, for_terminal, quoted, say
from minigrad.classroom.notebook import UNPARSABLE
from minigrad.classroom.trial import Note

CHECKS = "checks"
_SAMPLES = range(SEEDS, SEEDS + 4)  # out of the reach of --seed, so never used for marks
_PLAIN, _STAGED = 1, 2  # formats; the first release reads one, and refuses parts and needs
_STORED = ("name", "title", "text", "stub", "check", "hints", "nudge")


def student_file(exercise: Exercise, language: str, option: str = "") -> str:
    """The exercise's text as a comment, and then its stub. ``option`` chooses its set."""
    paragraphs = [
        f"{in_language(exercise.title, language)}\n{effort(exercise, language)}".rstrip(),
        for_terminal(in_language(exercise.text, language), language),
        say("how", language, quoted(f"{exercise.name}.py") + option),
    ]
    comment = [f"# {line}".rstrip() for line in "\n\n".join(paragraphs).split("\n")]
    return "\n".join([*comment, "", exercise.stub])


def is_same_code(stub: str, text: str) -> bool:
    """Whether a student's code is still the stub, comments and layout aside."""
    if not set(re.findall(r"\w+", re.sub("#.*", "", text))) <= set(re.findall(r"\w+", stub)):
        return False  # which is quicker to tell
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.dump(ast.parse(stub)) == ast.dump(ast.parse(text))
    except UNPARSABLE:
        return False


def hand_out(
    exercises: Sequence[Exercise], folder: Path, language: str, private: bool, option: str = ""
) -> int:
    """Write the files that are not there yet, and count them."""
    samples = {each.name: _samples(each) for each in exercises if private}
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in samples.items():
        (folder / CHECKS).mkdir(exist_ok=True)
        replace_file(folder / CHECKS / f"{name}.json", data)
    written = 0
    for exercise in exercises:
        text = student_file(exercise, language, option).replace("\n", os.linesep)
        written += create_file(folder / f"{exercise.name}.py", text.encode())
    return written


def copy_sample(folder: Path) -> tuple[int, int]:
    """Copy the sample set and its class. Count the files written, and those already there."""
    sample = bundled_dir().parent / "sample"
    files = [file for file in sample.glob("*/*") if file.is_file()]  # pip adds a __pycache__
    written = 0
    for file in files:
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        written += create_file(folder / file.relative_to(sample), file.read_bytes())
    return written, len(files) - written


def _samples(exercise: Exercise) -> bytes:
    keys = [Key(exercise, seed) for seed in _SAMPLES]
    keys[0].audit()
    is_staged = bool(exercise.parts or exercise.needs)
    fields = {name: getattr(exercise, name) for name in _STORED + ("parts", "needs") * is_staged}
    fields["check"] = {name: getattr(exercise.check, name) for name in ("code", "forbid", "rounds")}
    samples: list[dict[str, object]] = []
    for key in keys:
        parts = [_notes(part) for part in key.parts]
        samples.append({"seed": key.seed} | ({"parts": parts} if is_staged else parts[0]))
    contents = {"format": _STAGED if is_staged else _PLAIN, "exercise": fields, "samples": samples}
    return json.dumps(contents, default=vars).encode()


def _notes(key: Key) -> dict[str, object]:
    for _, notes in key.wrong:
        if notes and notes[-1].fault:  # the message may quote a line of the solution
            notes[-1] = Note(gist(notes[-1]), fault=notes[-1].fault)
    wrong = [(hint, notes) for hint, notes in key.wrong if not key.mark(notes).passed]  # this part
    return {"right": key.right, "wrong": wrong}


def sample_key(file: Path, seed: int | None) -> Key:
    """Read one of the samples in a file of the ``checks`` folder."""
    try:
        contents = json.loads(read_text(file))
        if contents["format"] not in (_PLAIN, _STAGED):
            raise ExerciseError(f"{file} is from another version of minigrad; use your teacher's")
        fields, samples = contents["exercise"], contents["samples"]
        sample = secrets.choice(samples) if seed is None else samples[seed % len(samples)]
        key = Key(Exercise(**fields | {"check": Check(**fields["check"])}), sample["seed"])
        stored = sample["parts"] if contents["format"] == _STAGED else [sample]
        for part, each in zip(key.parts, stored, strict=True):
            part.right = [Note(**note) for note in each["right"]]
            part.wrong = [(hint, [Note(**n) for n in notes]) for hint, notes in each["wrong"]]
    except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError):
        raise ExerciseError(f"{file} is damaged; copy it again from the hand-out") from None
    return key
