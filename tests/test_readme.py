"""The READMEs show one example, which `minigrad doctest` runs, and links that lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
READMES = ("README.md", "README.zh.md")


def example_in(name):
    return re.search(r"```pycon\n(.*?)```", (ROOT / name).read_text("utf-8"), re.DOTALL)[1]


def test_both_have_the_same_example():
    english, chinese = map(example_in, READMES)
    assert english == chinese


@pytest.mark.parametrize("name", [*READMES, "CONTRIBUTING.md"])
def test_every_link_leads_to_a_file(name):
    links = re.findall(r'(?:\]\(|src=")([^)"#:]+)[)"#]', (ROOT / name).read_text("utf-8"))
    assert links
    assert [link for link in links if not (ROOT / link).is_file()] == []
