"""Searching the book."""

import json
import re
from urllib.parse import quote

import pytest

pytestmark = pytest.mark.slow
FIELD = ".bd-search-container input"
FIRST = {
    "en": {
        "backpropagation": "chapters/02-tiny-autograd.html#one-op-at-a-time",
        "learning rate": "chapters/01-tensors.html#which-way-is-downhill",
        "Learning-rates": "chapters/01-tensors.html#which-way-is-downhill",
        "what is broadcasting": "chapters/01-tensors.html#numbers-in-bulk",
        "LSTM": "chapters/12-lstm.html",
        "Adam": "chapters/07-optimizers.html#adam-both-ideas-and-a-correction",
        "weight decay": "chapters/08-decay.html#keeping-the-weights-small",
        "shared memory": "chapters/19-cuda-lstm.html#a-race",
        "batch norm": "api/layers.html#minigrad.nn.BatchNorm",
        "to_tensor": "api/creation.html#minigrad.to_tensor",
        "paddle.nn.Linear": "api/layers.html#minigrad.nn.Linear",
        "functional.swish": "api/activations.html#minigrad.nn.functional.silu",
        "mg.no_grad()": "api/autograd.html#minigrad.no_grad",
        "学习率": "chapters/01-tensors.html#which-way-is-downhill",
    },
    "zh": {
        "反向传播": "chapters/02-tiny-autograd.html#one-op-at-a-time",
        "学习率": "chapters/01-tensors.html#which-way-is-downhill",
        "如何设置学习率": "chapters/01-tensors.html#which-way-is-downhill",
        "广播": "chapters/01-tensors.html#numbers-in-bulk",
        "轴": "chapters/01-tensors.html#numbers-in-bulk",
        "自动微分": "chapters/02-tiny-autograd.html",
        "共享内存": "chapters/19-cuda-lstm.html#a-race",
        "ＬＳＴＭ": "chapters/12-lstm.html",
        "Adam": "chapters/07-optimizers.html#adam-both-ideas-and-a-correction",
        "doclint 乱码": "reference/cli.html#minigrad-doclint",
        "缺省": "reference/glossary.html#tensors",
        "to_tensor": "api/creation.html#minigrad.to_tensor",
        "weight decay": "chapters/08-decay.html#keeping-the-weights-small",
    },
}


def open_search(tab, address, language, query="tensor"):
    tab.goto(f"{address}{language}/search.html?q={quote(query)}")
    tab.locator("ul.search li").first.wait_for()


def results(tab, query):
    """Type a query, and return where its results lead."""
    tab.fill(FIELD, query)
    links = tab.locator("ul.search a").evaluate_all(
        "(all) => all.map((a) => a.attributes.href.value)"
    )
    return [re.sub(r"\?[^#]*", "", link) for link in links]


def index_of(site, language):
    script = (site / language / "search-index.js").read_text("utf-8")
    return json.loads(script[script.index("[") : script.rindex(";")])


@pytest.mark.parametrize("language", FIRST)
def test_the_first_result_defines_the_term(tab, address, language):
    open_search(tab, address, language)
    assert {query: results(tab, query)[0] for query in FIRST[language]} == FIRST[language]


@pytest.mark.parametrize("language", FIRST)
def test_each_term_of_the_glossary_leads_to_the_first_section_with_it_in_bold(
    tab, site, address, language
):
    from bs4 import BeautifulSoup

    def article(path):
        return BeautifulSoup(path.read_text("utf-8"), "html.parser").article

    defined = {}
    for path in sorted((site / language / "chapters").glob("*.html")):
        for bold in article(path).select("strong"):
            section = bold.find_parent("section")
            anchor = f"#{section['id']}" if section.find_parent("section") else ""
            defined.setdefault(bold.text.lower(), f"chapters/{path.name}{anchor}")
    glossary = article(site / language / "reference/glossary.html")
    terms = [cell.text.lower() for cell in glossary.select("td:first-child")]
    expected = {term: defined[term] for term in terms if term in defined}
    assert len(expected) > 60
    open_search(tab, address, language)
    assert {term: results(tab, term)[0] for term in expected} == expected


@pytest.mark.parametrize("language", FIRST)
def test_the_index_holds_no_tex_and_no_navigation_and_its_anchors_exist(site, language):
    for page in index_of(site, language):
        html = (site / language / page["address"]).read_text("utf-8")
        anchors = {"", *re.findall(r' id="([^"]+)"', html)}
        for passage in page["passages"]:
            assert passage["anchor"] in anchors
            unwanted = r"\\(\(|\[|frac|bar|sum|partial|begin|eta)|[_^]\{|Skip to main|data-cell"
            assert not re.search(unwanted, passage["text"]), passage["title"]


@pytest.mark.parametrize(("language", "query"), [("en", "learning rate"), ("zh", "学习率")])
def test_a_search_from_a_chapter_marks_the_term_and_brings_it_into_sight(
    tab, address, language, query
):
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.set_viewport_size({"width": 360, "height": 640})
    tab.goto(f"{address}{language}/chapters/03-backward.html")
    assert not [url for url in asked if "index.js" in url]
    tab.locator(".search-button__button:visible").first.click()
    tab.keyboard.insert_text(query)
    tab.keyboard.press("Enter")
    first = tab.locator("ul.search li").first
    first.wait_for()
    assert query in " ".join(first.locator(".context .highlighted").all_inner_texts())
    assert len([url for url in asked if ".html" in url]) == 2  # excerpts cost no further pages
    first.locator("a").click()
    tab.wait_for_url("**/01-tensors.html#which-way-is-downhill")
    tab.wait_for_function("""() => {
      const box = document.querySelector(":target strong .highlighted")?.getBoundingClientRect();
      return box?.top > 0 && box.bottom < innerHeight;
    }""")
    assert tab.locator(".highlighted").count() == tab.locator("article .highlighted").count()


def test_marks_leave_the_formulas_whole(tab, address):
    tab.goto(address + "en/chapters/01-tensors.html?find=partial+x+loss")
    tab.evaluate("MathJax.startup.promise")
    assert tab.locator(".highlighted").count() > 0
    assert tab.locator(".math:not(:has(mjx-container))").count() == 0


@pytest.mark.parametrize(
    "query", ["播传向反", "(", "\\", "[*+?", "<img src=x onerror=alert(1)>", "zq " * 5000], ids=len
)
def test_an_odd_query_finds_nothing(tab, address, query):
    open_search(tab, address, "zh")
    assert results(tab, query) == []
    assert tab.inner_text(".search-summary").startswith("没有找到")


def test_results_come_twenty_at_a_time_and_survive_a_reload(tab, address):
    open_search(tab, address, "en")
    found = results(tab, "gradient")
    tab.reload()
    tab.click(".search-more")
    assert len(found) == 20 and tab.locator("ul.search li").count() == 40
    assert tab.input_value(FIELD) == "gradient"


def test_the_page_says_so_when_the_index_does_not_arrive(tab, address):
    tab.route("**/search-index.js", lambda route: route.abort())
    tab.goto(address + "en/search.html?q=tensor")
    tab.locator(".search-summary", has_text="could not be loaded").wait_for()
