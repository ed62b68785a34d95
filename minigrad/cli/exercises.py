"""Write the exercises into a folder, one Python file each. No file is ever overwritten."""

import argparse
from pathlib import Path

from minigrad.cli import _classroom
from minigrad.cli._common import UsageError, own_language, telling_guesses


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to write them")
    _classroom.add_set_options(parser, "the computer's own", "the --from exercises")
    about = "copy a sample for teachers instead: a private set, and a class's answers to it"
    parser.add_argument("--sample", action="store_true", help=about)


@_classroom.as_usage_error()
def run(args: argparse.Namespace) -> int:
    """Hand out the stubs."""
    from minigrad.classroom.exercise import load_set, with_needs
    from minigrad.classroom.handout import copy_sample, hand_out
    from minigrad.classroom.messages import quoted, say

    if args.encoding and not args.source:
        raise UsageError("--encoding is that of your own exercises: add --from DIR")
    language = args.lang or own_language()
    if args.folder.exists() and not args.folder.is_dir():
        raise UsageError(f"{args.folder} is a file; give a folder, new or old")
    if args.sample:
        if args.source or args.project or args.chapters:
            raise UsageError(
                "--sample copies one whole set: leave out --from, --project and --chapters"
            )
        copied, kept = copy_sample(args.folder)
        print(
            say("sample copied", language, copied, args.folder / "private", args.folder / "export")
        )
        if kept:
            print(say("kept", language, kept))
        return 0
    with telling_guesses(language):
        whole_set = load_set(_classroom.chosen_set(args), args.encoding)
    exercises = with_needs(_classroom.in_chapters(whole_set, args.chapters), whole_set)
    if args.source and args.source.resolve().is_relative_to(args.folder.resolve()):
        raise UsageError(f"{args.folder} holds the solutions; hand out from another folder")
    if args.source:  # its solutions must run here, to make the samples
        exercises = _classroom.runnable(exercises, language)
    option = " --project" * args.project
    written = hand_out(exercises, args.folder, language, bool(args.source), option)
    print(say("written", language, written, args.folder))
    if written < len(exercises):
        print(say("kept", language, len(exercises) - written))
    print(say("how", language, quoted(args.folder) + option))
    return 0
