"""A notebook that is downloaded from a page links to the site that it came from."""

import json
import re
from pathlib import Path

import pytest

from minigrad.book import notebooks, sources, wheel

pytestmark = pytest.mark.slow


def downloaded(tab):
    with tab.expect_download() as download:
        tab.locator("#notebook-download").click()
    assert download.value.suggested_filename == "start.ipynb"
    cells = json.loads(Path(download.value.path()).read_bytes())["cells"]
    return ["".join(cell["source"]) for cell in cells]


def test_the_page_puts_its_own_address_in(tab, address):
    tab.goto(address + "en/start.html#token=secret")
    first, *others = downloaded(tab)
    assert repr(address + wheel.NAME) in first
    text = "".join([first, *others])
    assert f"[Chapter 1]({address}en/chapters/01-tensors.html)" in text
    assert notebooks.UNKNOWN_ADDRESS not in text and "secret" not in text


def test_if_that_fails_the_notebook_comes_with_no_links(open_tab, address):
    tab = open_tab(address, may_fail=True)
    tab.route("**/*.ipynb.in", lambda route: route.fulfill(status=404, body="Not here"))
    tab.goto(address + "en/start.html")
    text = "".join(downloaded(tab))
    assert "Chapter 1" in text and not re.findall(r"\]\((?!https://)|book\.invalid", text)


@pytest.mark.parametrize("language", sources.LANGUAGES)
def test_every_link_of_every_notebook_leads_to_a_page_and_its_anchor(site, language):
    text = "".join(file.read_text("utf-8") for file in (site / language).rglob("*.ipynb.in"))
    links = set(re.findall(rf"\]\({notebooks.UNKNOWN_ADDRESS}([^#)]+)#?([^)]*)\)", text))
    for path, anchor in links:
        assert (site / path).is_file()
        assert not anchor or f'id="{anchor}"' in (site / path).read_text("utf-8"), (path, anchor)
    assert sum("/api/" in path for path, _ in links) > 30
