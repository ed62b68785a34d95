"""The entry page, the home page and the index of the API."""

import builtins
import re
import typing

import pytest

import minigrad as mg
from minigrad.doctools.api.names import public_api

pytestmark = pytest.mark.slow
LANGUAGES = ["en", "zh"]


def article(path):
    from bs4 import BeautifulSoup

    return BeautifulSoup(path.read_text("utf-8"), "html.parser").article


def walk(start):
    """What the engine gives for the graph on the entry page: four values, and their gradients."""
    w = mg.to_tensor(start, "float64", stop_gradient=False)
    tensors = [w, product := w * 3, error := product - 9, loss := error**2]
    return [each.item() for each in (*tensors, *mg.grad(loss, tensors))]


def shown(tab):
    return [float(text) for text in tab.locator(".value, .grad").all_text_contents()]


def test_the_entry_page_shows_the_engines_numbers(tab, address):
    tab.goto(address)
    tab.locator("input").evaluate("(slider) => (slider.value = 5.5, slider.oninput())")
    assert shown(tab) == walk(5.5)
    tab.click("button")
    assert shown(tab) == pytest.approx(walk(5.5 - 0.03 * walk(5.5)[4]), abs=0.005)
    for _ in range(12):
        tab.click("button")
    assert shown(tab) == walk(3.0)


def test_the_entry_page_is_one_file_that_fits_a_phone_and_needs_no_script(open_tab, address):
    tab = open_tab(address, viewport={"width": 320, "height": 640}, java_script_enabled=False)
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(address)
    assert asked == [address] and shown(tab) == walk(2.0)
    assert tab.evaluate("document.documentElement.scrollWidth") == 320
    tab.click("a[hreflang=zh]")
    tab.wait_for_url(address + "zh/index.html")


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_home_page_maps_every_chapter_under_its_part(tab, site, address, language):
    tab.goto(f"{address}{language}/index.html")
    parts = """(all) => all.map((list) => [
      (list.querySelector(".sd-card-title") ?? list.previousElementSibling).textContent.trim(),
      ...[...list.querySelectorAll("a")].map((link) => link.href),
    ])"""
    mapped = tab.locator(".book-map .sd-card").evaluate_all(parts)
    assert mapped == tab.locator("ul.bd-sidenav:has(a[href^=chapters])").evaluate_all(parts)
    chapters = list((site / language / "chapters").glob("*.html"))
    assert sum(len(part) - 1 for part in mapped) == len(chapters)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_api_index_links_every_function_and_class(site, language):
    api = public_api("minigrad")
    links = article(site / language / "api/index.html").select(".api-name-list a")
    listed = {api.by_name[link["href"].partition("#")[2]] for link in links}
    assert [
        x.name for x in api.objects if x.kind in ("function", "class") and x not in listed
    ] == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_type_is_pythons_own_or_a_link(site, language):
    pythons = {*vars(builtins), *typing.__all__, "TypeIs", "PathLike", "BytesIO"}
    unexplained, links = set(), set()
    for path in (site / language / "api").glob("*.html"):
        for type_ in article(path).select(".api-type"):
            links |= {(path.stem, link.text, link.extract()["href"]) for link in type_.select("a")}
            unexplained |= set(re.findall(r"(?<![\w'])[A-Z]\w*", type_.text)) - pythons
    assert unexplained == set()  # each needs a row in api/index.md
    assert ("math", "TensorLike", "index.html#type-TensorLike") in links
    assert ("math", "Tensor", "tensor.html#minigrad.Tensor") in links
    schedulers = {
        href for page, name, href in links if (page, name) == ("optimizers", "LRScheduler")
    }
    assert schedulers == {"schedulers.html#minigrad.optimizer.lr.LRScheduler"}  # not the callback


@pytest.mark.parametrize(("language", "word"), [("en", "required"), ("zh", "必填")])
def test_every_optimizer_says_that_it_requires_parameters(site, language, word):
    items = article(site / language / "api/optimizers.html").select("dl.class .api-items li")
    types = [x.select_one(".api-type").text for x in items if x.strong.text == "parameters"]
    assert len(types) >= 10 and all(word in each and "None" not in each for each in types)
