"""The page "Command line" has every command and option, and none that does not exist."""

import importlib
import pkgutil
import re
from argparse import ArgumentParser
from pathlib import Path

import pytest

from minigrad import cli

BOOK = Path(__file__).parents[2] / "book"
COMMANDS = [each.name for each in pkgutil.iter_modules(cli.__path__) if each.name[0] != "_"]
ALSO = {"check": ["exercises"], "grade": ["exercises", "check"]}  # whose options they take


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_section_has_its_options(command, language):
    page = (BOOK / language / "reference/cli.md").read_text("utf-8")
    sections = dict(re.findall(r"^## minigrad (\w+)\n(.*?)(?=^##|\Z)", page, re.M | re.S))
    parser = ArgumentParser(add_help=False)
    importlib.import_module(f"minigrad.cli.{command}").add_arguments(parser)
    shown = options_in("".join(sections[name] for name in [command, *ALSO.get(command, [])]))
    if command in ALSO:
        shown.remove("--sample")
    assert shown == options_in(" ".join(parser._option_string_actions))
