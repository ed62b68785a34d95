"""The extension on a teacher's own package and book, with plain Sphinx and its default theme."""

import importlib.util
import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from minigrad.doctools.run import figures
from tests.support.needs import require
from tests.support.sample_course import OPTIONS, course, edit, place, shorten_docstrings  # noqa: F401

pytestmark = pytest.mark.usefixtures("course")
PY, EN, ZH = "geometry/__init__.py", "en/01-circles.md", "zh/01-circles.md"


def build(language, draw=False):
    """Build in this process, and return the warnings."""
    require(importlib.util.find_spec("myst_parser"), "the book extra is not installed")
    from sphinx.application import Sphinx
    from sphinx.util.docutils import docutils_namespace, patch_docutils

    warnings, out = io.StringIO(), f"out/{language}"
    settings = {"language": language, "minigrad_draw_figures": draw}
    with patch_docutils("."), docutils_namespace():
        Sphinx(language, ".", out, f"{out}/.doctrees", "html", settings, None, warnings).build()
    return warnings.getvalue()


def read(page):
    """Return a page's HTML, and its text as a reader sees it."""
    from bs4 import BeautifulSoup

    soup = BeautifulSoup(Path("out", page).read_text("utf-8"), "html.parser")
    return soup, soup.select_one("[role=main]").get_text()


def test_the_english_book():
    edit("en/index.md", "# Geometry\n", "# Geometry\n```markdown\n>>> x  # doctest: +SKIP\n```\n")
    assert build("en") == ""
    assert "+SKIP" in read("en/index.html")[1]  # it shows how to write an example, and is not one
    soup, text = read("en/api.html")
    assert "geometry.area(radius, *, digits=None, floor=1e-8)" in text
    assert "floor (float, optional): The least result. Default: 1e-8." in text
    assert "Also named: geometry.circle_area" in text
    assert "Supported devices: paper only" in text
    assert soup.find(id="geometry.Polygon.grow") and not soup.find(id="geometry.Square.grow")
    assert soup.find("a", string="Chapter 1")["href"] == "01-circles.html"
    soup, text = read("en/01-circles.html")
    links = [link["href"] for link in soup.select("[role=main] p a")][:2]
    assert links == ["api.html#geometry.area", "api.html#geometry.Polygon.grow"]
    assert "_half_turn = TAU / 2" in text and "The area of a circle" not in text
    assert soup.select_one("img.plot")["alt"] == 'Two "bars" & their <heights>'
    badges = [badge.text for badge in soup.select(".example-need")]
    assert badges == ["Needs no_such_module", "Not run: it takes a day"]
    assert soup.select_one(".example.skipped").text.split() == (
        [">>>", "import", "no_such_module", ">>>", "launch()"]
    )


def test_the_chinese_book():
    assert build("zh") == ""
    _, text = read("zh/api.html")
    assert "digits（int | None，可选）：保留几位小数。默认值：None。" in text
    assert "floor（float，可选）：结果的下限。默认值：1e-8。" in text
    assert "圆心到圆周的距离" in text and "float：面积。" in text and "第 1 章" in text
    assert ">>> geometry.area(2.0, digits=1)\n12.6" in text and "COPY-FROM" not in text
    _, text = read("zh/01-circles.html")
    assert "半径的平方成正比，可以用\ngeometry.circle_area" in text
    assert ">>> areas\n[3.1, 12.6]" in text and "需要 no_such_module" in text
    index = json.loads(
        Path("out/zh/searchindex.js").read_text("utf-8")[len("Search.setIndex(") : -1]
    )
    assert {"平方", "柱", "半径"} <= index["terms"].keys()  # the first lies across a line break


def test_punctuation_stays_with_its_formula_and_a_block_may_be_named_like_a_heading():
    edit("zh/index.md", "# 几何\n", "# 几何\n\n甲（$a$），乙 $b$ 和 $c$。($d$), e\n\n## Twin\n\n")
    edit("zh/index.md", "## Twin\n", "## Twin\n\n```{code-block} python\n:name: twin\n\n1\n```")
    assert build("zh") == ""
    soup, text = read("zh/index.html")
    held = [each.text for each in soup.select(".unbroken")]
    assert held == [r"（\(a\)），", r"\(c\)。", r"(\(d\)),"]
    assert r"甲（\(a\)），乙 \(b\) 和 \(c\)。" in text
    assert soup.select_one(".example").text.strip() == "1"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_an_entry_is_the_same_when_its_docstring_leaves_types_to_the_signature(language):
    assert build(language) == ""
    _, spelt_out = read(f"{language}/api.html")
    shorten_docstrings()
    shutil.rmtree("out")
    assert build(language) == ""
    assert read(f"{language}/api.html")[1] == spelt_out


@pytest.mark.parametrize(
    ("language", "line"),
    [("en", "digits (int, required): How far."), ("zh", "digits（int，必填）：保留几位小数。")],
)
def test_a_required_parameter_shows_no_default(language, line):
    old = "digits (int | None, optional): How far to round. Default: None."
    edit(PY, old, "digits (required): How far.")
    assert build(language) == ""
    assert line in read(f"{language}/api.html")[1].splitlines()


def test_no_quote_is_turned_in_chinese_and_a_string_in_an_entry_is_code():
    edit("zh/index.md", "# 几何\n", "# 几何\n\n所谓\"圆\"，即：'round'。\n")
    edit("zh/api.md", "保留几位小数。", "'all' 或（'none'）。")
    edit(PY, "How far to round.", "The circle's 'all' or 'none'.")
    assert build("zh") == build("en") == ""
    assert "所谓\"圆\"，即：'round'。" in read("zh/index.html")[1]
    for language in ("en", "zh"):
        item = read(f"{language}/api.html")[0].select(".api-items li")[1]
        assert [code.text for code in item.select("code")] == ["'all'", "'none'", "None"]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_type_links_to_its_entry_or_to_the_place_that_explains_it(language):
    edit(f"{language}/index.md", "```{toctree}", "{api-type}`Lengths`\n\n```{toctree}")
    edit(PY, "radius (float)", "radius (list[geometry.Square | Any])")
    assert build(language) == ""
    soup, text = read(f"{language}/api.html")
    links = {link.text: link["href"] for link in soup.select(".api-type a")}
    assert links == {"geometry.Square": "#geometry.Square", "Lengths": "index.html#type-Lengths"}
    assert "list[geometry.Square | Any]" in text
    assert read(f"{language}/index.html")[0].find(id="type-Lengths").text == "Lengths"


def test_the_names_of_a_page_are_listed_by_section_and_follow_the_page():
    edit("en/index.md", "```{toctree}", "```{api-names} api\nShapes.\n```\n\n```{toctree}")
    assert build("en") == ""
    edit("en/api.md", "geometry.Square\n", "```\n\n## More\n\n```{docstrings}\ngeometry.Square\n")
    assert build("en") == ""
    soup, _ = read("en/index.html")
    lines = [line.text.strip() for line in soup.select(".api-names p")]
    assert lines == ["API", "Shapes.", "area Polygon", "More Square Scale"]
    assert soup.select(".api-names a")[-1]["href"] == "api.html#geometry.Scale"


def test_copies_are_read_in_the_projects_source_encoding():
    for page in [*Path("en").glob("*.md"), *Path("zh").glob("*.md")]:
        text = page.read_text("utf-8").replace(">>> areas\n", ">>> areas  # 面积\n")
        page.write_bytes(text.encode("hz"))  # which is ASCII, and so could not be detected
    edit("conf.py", "extensions =", 'source_encoding = "hz"\nextensions =')
    build("zh")
    assert ">>> areas  # 面积" in read("zh/01-circles.html")[1]


def test_the_extension_needs_nothing_of_minigrads_own_book():
    require(importlib.util.find_spec("myst_parser"), "the book extra is not installed")
    code = "import sys, minigrad.doctools.sphinxext; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "minigrad.doctools.run.figures" in loaded
    assert not {"minigrad.book", "minigrad.classroom"} & set(loaded)


def test_each_fault_is_a_warning_at_its_line():
    faults = [
        (ZH, "COPY-FROM: ../en/01-circles.md:elsewhere", "COPY_FROM: geometry.area", "misspelt"),
        (ZH, "_half_turn,area", "volume", "does not define 'volume'"),
        ("zh/index.md", "# 几何\n", "# 几何\n\n{api}`geometry.aera`", "did you mean"),
        ("zh/index.md", "```{toctree}", "{chapter}`9`\n\n```{toctree}", "there is no chapter 9"),
        ("zh/api.md", "geometry.area:rounded", "geometry.area:square", "unknown label"),
        (ZH, "## 图示\n", ":::{plot} 空的\n只有图注。\n:::", "one Python block"),
    ]
    for file, old, new, _ in faults:
        edit(file, old, new + "\n")
    warnings = build("zh").splitlines()
    for file, _, new, words in faults:
        where = place(file, new.removeprefix("# 几何\n\n"))
        assert any(f"{where}: " in line and words in line for line in warnings), (where, warnings)


def test_a_docstring_fault_names_the_python_file_and_a_change_is_seen():
    assert build("en") == ""
    edit(PY, "How far to round.", "How *far to round.")
    assert re.search(re.escape(place(PY, "How *far")) + ": .*emphasis", build("en"))


def test_figures_are_drawn_once_for_both_languages_and_again_when_the_code_changes(monkeypatch):
    runs, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda *a, **k: runs.append(a) or run(*a, **k))

    def picture(language):
        assert build(language, draw=True) == ""
        soup, _ = read(f"{language}/01-circles.html")
        return Path("out", language, soup.select_one("img.plot")["src"]).read_text("utf-8")

    assert "[3.1, 12.6]" in picture("en") and "xmlns" in picture("zh")
    edit(EN, "grows with", "rises with")
    picture("en")
    assert len(runs) == 1
    edit(PY, "TAU / 2", "TAU")
    assert "[6.3, 25.1]" in picture("zh")
    assert len(runs) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import matplotlib.pyplot as plt; plt.plot(areas)", None),
        ("1 / 0", "ZeroDivisionError"),
        ("areas", "left 0 figures open"),
    ],
)
def test_what_a_plot_may_leave_behind(code, words):
    edit(EN, "\nBars()", f"\n{code}")
    warnings = build("en", draw=True)
    if words is None:
        [picture] = Path("out/en", figures.FOLDER).iterdir()
        assert warnings == "" and 'id="line2d_1"' in picture.read_text("utf-8")
    else:
        assert words in warnings and "01-circles.md:" in warnings


@pytest.mark.slow
def test_a_figure_follows_the_data_file_beside_its_page():
    edit(EN, "\nBars()", "\nareas = open('marks.csv', encoding='utf-8').read()\nBars()")
    for marks in ("61,75", "88,93"):
        Path("en/marks.csv").write_bytes(marks.encode())
        assert build("zh", draw=True) == ""
        [picture] = Path("out/zh", figures.FOLDER).iterdir()
        assert marks in picture.read_text("utf-8")


@pytest.mark.slow
def test_a_teacher_runs_both_commands_and_sphinx():
    require(importlib.util.find_spec("myst_parser"), "the book extra is not installed")
    for command in (
        ["minigrad", "doctest", "geometry", "en", "zh"],
        ["minigrad", "doclint", *OPTIONS],
        ["sphinx", "-W", "-j", "2", "-c", ".", "-D", "language=zh_CN", "zh", "out"],
    ):
        done = subprocess.run([sys.executable, "-m", *command], capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    assert len(list(Path("out", figures.FOLDER).iterdir())) == 1
