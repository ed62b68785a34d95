import doctest

import pytest

from minigrad.doctools.run.compare import Tolerance, matches


@pytest.mark.parametrize(
    ("want", "got"),
    [
        ("0.3", "0.30000000000000004"),
        ("Tensor([1., 2.5])", "Tensor([0.9999999, 2.5      ])"),
        ("[0.5, 0. ]", "[ 0.5, -0. ]"),
        ("{'loss': 0.693}", "{'loss': 0.69314718}"),
        ("0.693", "0.694"),
        ("1.23e-07", "1.24e-07"),
        ("1e-05", "0.00001"),
        ("(1.5+2.25j)", "(1.5000001+2.2500001j)"),
        ("损失0.693", "损失0.6931"),
        ("[nan, inf]", "[nan, inf]"),
        ("a\n<BLANKLINE>\nb\n", "a  \n\nb\n"),
    ],
)
def test_equal(want, got):
    assert matches(want, got)


@pytest.mark.parametrize(
    ("want", "got"),
    [
        ("1.", "1.4"),
        ("1.4", "1."),
        ("1e-7", "1e-9"),
        ("1e-9", "1e-12"),
        ("0.", "nan"),
        ("nan", "0."),
        ("inf", "-inf"),
        ("0.", "1e-17"),
        ("0.69", "0.70"),
        ("0.0012", "0.0013"),
        ("0.693", "0.695"),
        ("0.693", "-0.693"),
        ("100.", "101."),
        ("1000000", "1000001"),
        ("1", "1.0"),
        ("1", "True"),
        ("3.11.7", "3.12.7"),
        ("v1.000001", "v1.000002"),
        ("", "surprise"),
        ("'a b'", "'a  b'"),
        ("[1.5, 2.5]", "[1.5, 2.5, 3.5]"),
        ("[1, ..., 9]", "[1, 2, 9]"),
        ("1.0e99999999999999999999", "1.0"),
    ],
)
def test_different(want, got):
    assert not matches(want, got)


def test_tolerances_can_be_chosen():
    assert matches("0.", "1e-17", tolerance=Tolerance(atol=1e-12))
    assert matches("1.", "1.4", tolerance=Tolerance(rtol=0.5))
    assert not matches("1.0", "1.000001", tolerance=Tolerance(rtol=1e-9))


def test_standard_flags_work_together_with_floats():
    assert matches("[0.333, ..., 2.5] at ...", "[0.33333, 1., 2.5] at 0x7f", doctest.ELLIPSIS)
    assert matches("0.33...", "0.3333", doctest.ELLIPSIS)
    assert not matches("[0.333, ..., 2.6]", "[0.33333, 1., 2.5]", doctest.ELLIPSIS)
    assert not matches("a...b...b", "ab", doctest.ELLIPSIS)
    assert matches("a\n  b 0.333", "a b 0.33333", doctest.NORMALIZE_WHITESPACE)
