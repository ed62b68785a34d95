"""Going from one language to the other."""

import re
import subprocess
import sys

import pytest

from minigrad.book import sources

pytestmark = pytest.mark.slow


def sections(path):
    return re.findall(r'<section[^>]* id="([^"]+)"', path.read_text("utf-8"))


def switch(tab, address):
    """Click where the switch is, as a reader does: Playwright's own click may scroll first."""
    box = tab.locator("#language-switch").bounding_box()
    tab.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    tab.wait_for_url(lambda url: url.startswith(address))
    return tab.url.removeprefix(address)


def test_both_languages_have_the_same_anchors(site):
    pages = [path.relative_to(site / "en") for path in (site / "en").rglob("*.html")]
    english = {page: sections(site / "en" / page) for page in pages}
    assert {page: sections(site / "zh" / page) for page in pages} == english
    assert sum(map(len, english.values())) > 300


def test_a_link_to_a_numbered_anchor_lands_on_its_section(tab, address):
    tab.goto(address + "zh/chapters/07-optimizers.html#id2")
    assert tab.locator(":target").evaluate("(node) => node.closest('section').id") == (
        "momentum-add-up-the-gradients"
    )


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize(
    ("page", "anchor"),
    [("chapters/07-optimizers.html", "adamax"), ("api/optimizers.html", "minigrad.optimizer.Adam")],
)
def test_the_switch_keeps_the_place_that_was_scrolled_to(tab, address, width, page, anchor):
    tab.set_viewport_size({"width": width, "height": 700})
    tab.goto(f"{address}en/{page}")
    tab.evaluate("MathJax.startup.promise")
    top = f"document.getElementById('{anchor}').getBoundingClientRect().top"
    tab.evaluate(f"scrollBy(0, {top} + 100)")
    assert switch(tab, f"{address}zh/") == f"{page}#{anchor}"
    tab.evaluate("MathJax.startup.promise")
    tab.wait_for_function(f"{top} >= 0 && {top} < 200")
    assert switch(tab, f"{address}en/") == f"{page}#{anchor}"
    tab.evaluate("MathJax.startup.promise")
    tab.evaluate("scrollTo(0, 0)")  # the anchor in the address is no longer the place
    assert switch(tab, f"{address}zh/") == page


def test_the_switch_keeps_a_search(tab, address):
    tab.goto(address + "zh/search.html?q=Adam")
    tab.locator("ul.search li").first.wait_for()
    tab.fill(".bd-search-container input", "反向传播")
    switch(tab, address + "en/")
    assert tab.locator("ul.search a").first.get_attribute("href").endswith("#one-op-at-a-time")
    assert tab.input_value(".bd-search-container input") == "反向传播"


def test_a_site_in_one_language_has_no_switch(site, tmp_path):
    command = [sys.executable, "-m", "sphinx", "-Q", "-t", "zh", "-c", sources.root_dir()]
    settings = ["minigrad_languages=zh", "include_patterns=index.md", "minigrad_draw_figures=0"]
    command += [f"-D{each}" for each in settings]
    subprocess.run([*command, sources.book_dir() / "zh", tmp_path], check=True)
    for page in ("index.html", "search.html"):
        assert 'href="./../en/' in (site / "zh" / page).read_text("utf-8")
        assert "../en/" not in (tmp_path / page).read_text("utf-8")
