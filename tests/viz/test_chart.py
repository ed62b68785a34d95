import json
import sys
import warnings
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import minigrad as mg
from minigrad.book.live import pictures
from minigrad.viz import Chart, Grid, description, figures, tex
from tests.support.chart_cases import CASES

matplotlib.use("Agg")


def panel_of(chart):
    """What the browser is told."""
    return json.loads(description.to_json(chart._describe()))["panels"][0]


def texts_of(svg):
    return ["".join(text.itertext()) for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


@pytest.fixture
def no_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", CASES)
def test_awkward_data_is_drawn_within_finite_limits(case):
    chart = CASES[case]()
    assert ElementTree.fromstring(chart._repr_svg_()).find(".//{*}script") is None
    text = description.to_json(chart._describe())
    assert len(text) < 400_000
    for panel in json.loads(text)["panels"]:
        for axis in (panel["x"], panel["y"]):
            assert len(set(axis["lim"])) == 2 and (min(axis["lim"]) > 0 or not axis["log"])


def test_lines_take_tensors_and_copy_them(device):
    x = mg.to_tensor([1.0, 2.0], stop_gradient=False)
    matrix = np.array([[1.0, 3.0], [2.0, 4.0]])
    chart = Chart().line(x * 2).line(x, {"a": [x[1], x[0]], "b": matrix})
    matrix[:] = 0
    (ax,) = chart.to_figure().axes
    points = [[[0, 2], [1, 4]], [[1, 2], [2, 1]], [[1, 1], [2, 2]], [[1, 3], [2, 4]]]
    assert [line.get_xydata().tolist() for line in ax.lines] == points
    assert [line.get_color() for line in ax.lines] == ["#1f77b4", "#ff7f0e", "#2ca02c", "#2ca02c"]
    assert [text.get_text() for text in ax.get_legend().texts] == ["a", "b"]


def test_bars_stand_side_by_side_on_zero():
    (ax,) = Chart().bars(["p", "q"], {"a": [1, 2], "b": [3, 4]}, numbers=".1f").to_figure().axes
    assert [bar.get_x() for bar in ax.patches] == pytest.approx([-0.4, 0.6, 0, 1])
    assert [bar.get_height() for bar in ax.patches] == [1, 2, 3, 4]
    assert [text.get_text() for text in ax.texts] == ["1.0", "2.0", "3.0", "4.0"]
    assert [text.get_text() for text in ax.get_xticklabels()] == ["p", "q"]
    assert ax.get_ylim() == (0, 4.4)


def test_an_image_tells_zero_from_a_little_and_from_nan():
    (ax,) = Chart().image([[0, 1e-9], [np.nan, 2]]).to_figure().axes
    pixels = [[[255, 255, 255], [230, 240, 250]], [[255, 0, 255], [8, 48, 107]]]
    assert ax.images[0].get_array().tolist() == pixels
    assert ax.get_ylim() == (1.5, -0.5)
    signed = panel_of(Chart().image([[-1, 4]], scale="signed", key=""))
    assert signed["marks"][0]["key"]["lim"] == [-4, 4]


def test_gaps_are_noted_and_a_point_between_two_still_shows():
    panel = panel_of(Chart(ylog=True).line([1, 0, np.nan, np.inf, 100]))
    assert panel["marks"][0]["y"] == [1, None, None, None, 100]
    assert (panel["marks"][1]["y"], panel["marks"][1]["marker"]) == ([1, 100], ".")
    assert panel["note"] == "NaN or overflow"


def test_a_long_line_keeps_its_spikes():
    y = np.zeros(1_000_000)
    y[[123_457, 777_777]] = 5, -3
    panel = panel_of(Chart().line(y))
    points = dict(zip(panel["marks"][0]["x"], panel["marks"][0]["y"], strict=True))
    assert len(points) <= 4000 and (points[123_457], points[777_777]) == (5, -3)
    assert panel["note"] == "thinned"


def test_a_grid_shares_only_the_axis_that_is_named():
    grid = Grid([Chart().line([0, 1], [0, 50]), Chart().line([0, 9], [50, 100])], share="y")
    left, right = grid.to_figure().axes
    assert left.get_ylim() == right.get_ylim() == (-4, 104)
    assert left.get_xlim() != right.get_xlim()


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", b"<?xml"), ("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")]
)
def test_saving_leaves_no_figure_open(tmp_path, name, start):
    import matplotlib.pyplot as plt

    Chart().line([1, 2]).save(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start) and not plt.get_fignums()


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        (r"$\Vert \partial L / \partial x_t \Vert$", "‖∂L/∂xₜ‖"),
        (r"$-\log P(x_t \mid \ldots)$", "−log P(xₜ | …)"),
        (r"rate $\eta = 10^{-3}$", "rate η = 10⁻³"),
        (r"$\dot y \Delta \mathrm{lr} \frac{a+b}{2}$", "ẏΔlr(a + b)/2"),
        (r"$h_{ij}$ costs \$5", "hᵢⱼ costs $5"),
        ("a_b costs $5", "a_b costs $5"),
        ("${x^$", "x"),
    ],
)
def test_simple_tex_becomes_unicode(label, expected):
    assert tex.plain(label) == expected


def test_chinese_in_a_readers_own_plot_is_left_to_the_browser():
    import matplotlib.pyplot as plt

    with matplotlib.rc_context({"font.family": "DejaVu Sans"}), warnings.catch_warnings():
        warnings.simplefilter("error")
        plt.plot([1, 2], label="训练")
        plt.title("损失 $L_t$")
        plt.legend()
        ((_, svg),) = pictures.open_figures()
        assert {"训练", "损失 Lₜ"} <= set(texts_of(svg))
        assert texts_of(figures.to_svg(Chart("loss").to_figure())) == []  # outlines, as ever


def test_without_matplotlib_a_plot_is_a_chart_that_shows_once(no_matplotlib):
    shown, kept = (mg.viz.plot_losses([4, last], smooth=2) for last in (2, 0))
    assert isinstance(kept, Chart) and kept._repr_svg_() is None and pictures.is_picture(shown)
    events = [pictures.event_of(shown), *pictures.open_figures(), *pictures.open_figures()]
    assert [kind for kind, _ in events] == ["chart", "chart"]
    lines = [[mark["y"] for mark in json.loads(text)["panels"][0]["marks"]] for _, text in events]
    assert lines == [[[4, 3], [4, 2]], [[4, 2], [4, 0]]]


def test_a_plot_goes_on_a_chart_and_keeps_its_labels():
    chart = Chart(xlabel="epoch", ylog=True)
    assert mg.viz.plot_losses([2, 1], ax=chart) is chart
    (ax,) = chart.to_figure().axes
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_yscale()) == ("epoch", "loss", "log")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Chart().line([1, 2], [1]), "x has 2 values and y 1"),
        (lambda: Chart().line(None), "nothing to plot"),
        (lambda: Chart().line(np.ones((2, 2, 2))), r"shape \[2, 2, 2\]"),
        (lambda: Chart().line(np.ones((2, 501))), "at most 500 marks"),
        (lambda: Chart().line([1], style="r-"), "a style is"),
        (lambda: Chart().line([1], color="url(x)"), "a color is"),
        (lambda: Chart().line([1], opacity=2), "opacity is from 0 to 1"),
        (lambda: Chart().bars([1, 2], [1, 2], color=[1, 2, 3]), "3 colors"),
        (lambda: Chart().bars(range(2001), range(2001)), "at most 2000"),
        (lambda: Chart().boxes([0, 1], [1, 2, 3], 0, 1), "equally many"),
        (lambda: Chart().image([1, 2]), "a matrix"),
        (lambda: Chart().image([[1]], scale="jet"), "scale is one of"),
        (lambda: Chart().image([[1]], limits=(2, 1)), "a lower number and a higher"),
        (lambda: Chart().image(np.ones((50, 50)), numbers=".0f"), "no room"),
        (lambda: Chart().contour([0, 1, 2], [0, 1], np.ones((3, 2))), r"shape \[2, 3\]"),
        (lambda: Chart().rule(), "either x or y"),
        (lambda: Chart(xlim=(0, np.nan)), "xlim must be two different finite"),
        (lambda: Chart(ylim=(0, 1), ylog=True), "positive on a logarithmic"),
        (lambda: Chart().set(xscale="log"), "no option 'xscale'"),
        (lambda: Chart().save("a.gif"), ".svg, .png or .pdf"),
        (lambda: Grid([mg.viz.plot_losses([1])]), r"ax=Chart\(\)"),
        (lambda: Grid(Chart() for _ in range(10**9)), "at most 100 charts"),
        (lambda: Grid([Chart()], widths=[1, 2]), "widths must be 1 positive"),
        (lambda: Grid([Chart().line(np.ones((2, 500)))] * 5).save("a.svg"), "2000 marks in all"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()


@pytest.mark.parametrize("odd", ["\x00", "\x1b", "\udcff", "\ufffe"], ids=ascii)
def test_what_svg_forbids_is_a_space_in_a_title_or_a_paragraph(odd):
    given, clean = (Chart(f"a{each}b").paragraph(f"c{each}d")._describe() for each in (odd, " "))
    assert given == clean
