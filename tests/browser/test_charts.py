"""Charts as the browser draws them, and every kind of figure in the dark theme."""

import io

import numpy as np
import pytest

import minigrad as mg
from minigrad.viz import Chart, description, figures
from tests.support.chart_cases import CASES, MARKUP

pytestmark = pytest.mark.slow

SHOW = """async (event) => {
  const figure = liveElement("div", { id: "shown" }, await liveFigure(event, "a figure"));
  await figure.firstChild.decode?.();
  document.querySelector("#shown")?.remove();
  document.querySelector("article h1").after(figure);
  await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
}"""


@pytest.fixture(scope="module")
def page(shared_tab, address):
    shared_tab.set_viewport_size({"width": 360, "height": 800})
    shared_tab.goto(f"{address}en/chapters/01-tensors.html")
    assert shared_tab.evaluate("typeof Plot") == "undefined"  # until a chart is drawn
    return shared_tab


def show(page, chart):
    text = chart if isinstance(chart, str) else description.to_json(chart._describe())
    page.evaluate(SHOW, {"kind": "picture" if text is chart else "chart", "text": text})
    return page.locator("#shown > *")


def pixels(page, element, theme):
    from matplotlib.image import imread

    page.evaluate("theme => document.documentElement.dataset.theme = theme", theme)
    return imread(io.BytesIO(element.screenshot(animations="disabled")))[..., :3]


@pytest.mark.parametrize("case", CASES)
def test_awkward_data_is_drawn_and_fits_a_phone(page, case):
    figure = show(page, CASES[case]())
    assert figure.locator(".live-chart-plot svg").count() >= 1
    assert figure.evaluate("figure => figure.scrollWidth <= figure.clientWidth")
    shapes = figure.evaluate(
        "f => [...f.querySelectorAll('svg *')].flatMap(e => [...e.attributes].map(a => a.value))"
    )
    assert not [text for text in shapes if "NaN" in text and not text.startswith("data:")]


def test_words_stay_text_and_tex_is_set(page):
    figure = show(page, CASES["markup"]())
    assert figure.text_content().count(MARKUP) == 11
    assert figure.locator("img, script").count() == 0 and not page.evaluate("window.hacked")
    title = show(page, Chart(r"损失 $\eta_t$")).locator(".live-chart-title")
    assert title.inner_html() == "损失 <i>η</i><sub>t</sub>"


def test_points_lie_where_the_axes_say(page):
    figure = show(page, Chart(xlim=(0, 4), ylim=(1, 100), ylog=True).points([1, 2], [10, np.nan]))
    box = "e => { const b = e.getBoundingClientRect(); return [b.x + b.width/2, b.y + b.height/2] }"
    (dot,) = figure.locator(".live-chart-plot [aria-label=dot] > *").all()
    across = figure.locator("[aria-label='x-axis tick label'] text").get_by_text("1", exact=True)
    up = figure.locator("[aria-label='y-axis tick label'] text").get_by_text("10", exact=True)
    assert dot.evaluate(box) == pytest.approx([across.evaluate(box)[0], up.evaluate(box)[1]], abs=2)


@pytest.mark.parametrize("by", ["browser", "matplotlib"])
def test_more_is_stronger_in_both_themes_also_after_a_switch(page, by):
    chart = Chart().image([[2, 2], [0, 1]])
    figure = show(page, chart if by == "browser" else chart._repr_svg_())
    for theme, paper in (("light", 1), ("dark", 0.07)):
        grey = pixels(page, figure, theme).mean(axis=2)
        rows, columns = grey.shape
        nothing, some, most = (
            abs(grey[rows * y // 4, columns * x // 8] - paper) for y, x in ((3, 3), (3, 5), (1, 3))
        )
        assert nothing < 0.05 < some < most - 0.1


def test_the_dark_theme_turns_figures_but_not_a_readers_own_colour_map(page):
    from matplotlib.figure import Figure

    graph = mg.viz.draw(mg.to_tensor(1.0, stop_gradient=False).exp()).to_svg()
    for figure in (page.locator("figure.plot img.plot").first, show(page, graph)):
        assert np.median(pixels(page, figure, "dark")) < 0.2
        assert np.median(pixels(page, figure, "light")) > 0.8
    (own := Figure()).subplots().imshow([[0, 1]])
    figure = show(page, figures.to_svg(own))
    light, dark = (pixels(page, figure, theme)[9:-9, 9:-9] for theme in ("light", "dark"))
    assert (light == dark).all()
