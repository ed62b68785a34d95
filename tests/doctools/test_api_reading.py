"""Signatures and quoted source, read from real files."""

import pytest

from minigrad.doctools.api.entries import find, parse_docstring
from minigrad.doctools.api.names import Api
from minigrad.doctools.api.quoting import QuoteError, quote
from minigrad.doctools.api.signatures import Parameter
from tests.support.sample_course import course, edit  # noqa: F401

pytestmark = pytest.mark.usefixtures("course")


def test_an_assignment_is_quoted_with_its_comment():
    quoted = quote("geometry:_half_turn", {})
    assert quoted.code == "# Half of a full turn.\n_half_turn = TAU / 2"
    assert quoted.label == "geometry/__init__.py"


def test_a_method_is_quoted_at_the_margin_without_its_docstring():
    assert quote("geometry:Polygon.perimeter", {}).code == (
        "@property\ndef perimeter(self) -> float:\n    return sum(self.sides)"
    )


def test_a_whole_module_has_no_docstring_left():
    code = quote("geometry", {}).code
    assert code.startswith("import functools") and '"""' not in code
    compile(code, "quoted", "exec")


def test_options_narrow_a_quote():
    lines = 'if radius < 0:\n    raise ValueError("negative radius")'
    assert quote("geometry:area", {"start-at": "if radius", "end-at": "raise"}).code == lines
    assert quote("geometry:area", {"start-at": "if radius", "end-before": "exact"}).code == lines


@pytest.mark.parametrize(
    ("reference", "options", "words"),
    [
        ("geometry.area", {}, "no Python module"),
        ("geometry:volume", {}, "does not define 'volume'"),
        ("geometry:area", {"end-at": "no such text"}, "no line"),
    ],
)
def test_a_bad_quote_says_why(reference, options, words):
    with pytest.raises(QuoteError, match=words):
        quote(reference, options)


def test_links_reach_aliases_inherited_members_and_attributes():
    api = Api("geometry")
    targets = {
        "geometry.circle_area": "geometry.area",
        "geometry.Square.grow": "geometry.Polygon.grow",
        "geometry.Square.sides": "geometry.Polygon",
    }
    assert {name: api.link_target(name).name for name in targets} == targets
    assert api.link_target("geometry.Square.volume") is None


def test_a_function_that_is_also_a_method_is_only_listed():
    edit("geometry/__init__.py", "    @property\n", "    area = area\n\n    @property\n")
    polygon = Api("geometry").by_name["geometry.Polygon"]
    assert polygon.borrowed == ["area"]
    assert [member.obj.__name__ for member in polygon.members] == ["perimeter", "grow"]


def test_a_dataclass_has_the_signature_of_its_fields():
    source = "import dataclasses\n@dataclasses.dataclass\nclass Dot:\n    at: Lengths = (0,)\n"
    edit("geometry/__init__.py", "circle_area = area", source + "circle_area = Dot")
    dot = Api("geometry").by_name["geometry.circle_area"]
    assert dot.signature.parameters == [Parameter("at", "Lengths", "(0,)", (0,))]
    assert dot.docstring == ""


@pytest.mark.parametrize(
    ("value", "text", "same"),
    [(1e-3, "0.001", True), (0.0, "0", True), (True, "1", False), ("sum", '"sum"', True)],
)
def test_a_default_is_compared_by_value(value, text, same):
    assert Parameter("x", None, repr(value), value).has_default(text) is same


def test_types_may_hold_brackets_commas_and_bars():
    docstring = """Sum.

    Args:
        *fns (Callable[[int], tuple[int, ...]] | None, optional): Maps (a): b.
            Default: (1, 2).

    Returns:
        dict[str, int] | None: Counts: one each.
    """
    sections = parse_docstring(docstring, 10)
    [item] = find(sections, "Args").items
    assert (item.name, item.line, item.text) == ("*fns", 13, "Maps (a): b.")
    assert (item.type, item.default) == ("Callable[[int], tuple[int, ...]] | None", "(1, 2)")
    assert find(sections, "Returns").type == "dict[str, int] | None"


def test_a_library_whose_name_begins_with_the_packages_is_no_part_of_it(tmp_path, monkeypatch):
    source = "from statistics import mean\ndef spread(): ...\n"
    (tmp_path / "stati.py").write_text(source, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    assert list(Api("stati").by_name) == ["stati.spread"]
