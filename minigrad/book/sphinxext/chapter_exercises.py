"""End each chapter of minigrad's book with its exercises. The chapter itself need say nothing."""

import zlib
from pathlib import Path

from sphinx.application import Sphinx

from minigrad.classroom import page
from minigrad.classroom.exercise import Exercise, bundled_dir, in_language
from minigrad.classroom.messages import say
from minigrad.doctools.sphinxext.links import is_chinese


def _markdown(exercise: Exercise, language: str) -> list[str]:
    needs = "# doctest: +REQUIRES(env:numba)\n" if exercise.needs_numba else ""
    stub = needs + page.self_checking(exercise, language)
    # Quoted source is shown, but is no example: the solution does not run without its stub.
    solution = f":::{{container}} quoted-source\n```python\n{exercise.solution}```\n:::"
    folded = [*page.hints(exercise, language), (say("Solution", language), solution)]
    return [
        page.heading(exercise, language),
        in_language(exercise.text, language),
        f"```{{code-block}} python\n:class: exercise-stub runs-alone\n\n{stub}\n```",
        *(f"::::{{dropdown}} {label}\n\n{body}\n::::" for label, body in folded),
    ]


def _append(app: Sphinx, docname: str, source: list[str]) -> None:
    folder, _, name = docname.rpartition("/")
    if folder != "chapters" or Path(app.srcdir).resolve().parent != bundled_dir().parent:
        return
    language = "zh" if is_chinese(app.config) else "en"
    if exercises := page.chapter_exercises(name):
        parts = [part for exercise in exercises for part in _markdown(exercise, language)]
        source[0] = "\n\n".join([source[0], say("invitation", language), *parts]) + "\n"


def setup(app: Sphinx) -> None:
    """The pages are read again when an exercise is added or changed."""
    files = [*sorted(bundled_dir().glob("*.md")), *sorted(Path(page.__file__).parent.glob("*.py"))]
    digest = zlib.crc32(b"".join(file.name.encode() + file.read_bytes() for file in files))
    app.add_config_value("minigrad_exercises", digest, "env")
    app.connect("source-read", _append)
