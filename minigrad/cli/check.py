"""Check your answers to the exercises, and get a hint for each wrong one.

The exit status is 0 if all pass, 1 if some do not, and 2 for misuse.
"""

import argparse
from pathlib import Path

from minigrad.cli import _classroom
from minigrad.cli._common import telling_guesses


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    about = "a folder or zip file of answers, a script or a notebook (default: this folder)"
    parser.add_argument("path", nargs="?", type=Path, default=Path(), metavar="PATH", help=about)
    _classroom.add_set_options(parser, "that of the files", "the answers and the --from exercises")
    _classroom.add_run_options(parser)


@_classroom.as_usage_error()
def run(args: argparse.Namespace) -> int:
    """Try each answer, and report on it."""
    from minigrad.classroom.marking import SEEDS
    from minigrad.classroom.messages import progress, report, say
    from minigrad.classroom.practice import Practice
    from minigrad.classroom.runner import Runner

    seed, limits = _classroom.run_options(args)
    verdicts, waiting, inputs_matter = [], [], False
    with telling_guesses(args.lang or "en") as notice, Runner(limits) as runner:
        source = _classroom.chosen_set(args)
        practice = Practice(args.path, source, seed, args.seed, args.encoding)
        exercises = [key.exercise for key in practice.keys.values()]
        work = _classroom.in_chapters(exercises, args.chapters)
        language = notice.language = args.lang or practice.work.language()
        for exercise in work:
            if (verdict := practice.mark(exercise.name, runner)) is None:
                waiting.append(practice.files[exercise.name])
                continue
            verdicts.append(verdict)
            parts = verdict.parts.values() or [verdict]
            inputs_matter |= any(part.actual and part.actual.inputs for part in parts)
            text = report(exercise, verdict, language)
            if picture := practice.draw(exercise.name, verdict, runner, language):
                text += f"\n     {say('picture', language)}{picture}"
            print(text + "\n" * (not verdict.passed), flush=True)
    passed = sum(verdict.passed for verdict in verdicts)
    bar = ("#" * (20 * passed // len(work))).ljust(20, ".")
    print(f"[{bar}] {progress(verdicts, len(work), language)}")
    if waiting:
        print(say("waiting", language, len(waiting), waiting[0]))
    if any(practice.keys[exercise.name].seed >= SEEDS for exercise in work):
        print(say("samples", language))
    elif inputs_matter and args.seed is None:
        print(say("repeat", language, seed))
    return int(passed < len(work))
