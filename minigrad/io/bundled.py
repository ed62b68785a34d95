"""The small data sets that come with minigrad. data/README.md gives their sources and terms."""

import gzip
import os
from importlib import resources

import numpy as np

from minigrad._base import validation
from minigrad._base.dtypes import to_dtype
from minigrad._files import checked_encoding, read_text
from minigrad.tensor import Tensor

TEXTS = ("python", "tang")


def _read(name: str) -> str:
    data = resources.files("minigrad.io").joinpath("data", name).read_bytes()
    return (gzip.decompress(data) if name.endswith(".gz") else data).decode("utf-8")


def load_digits(mode: str = "all") -> tuple[Tensor, Tensor]:
    """Load small pictures of handwritten digits, 8 by 8 pixels each. :chapter:`6` classifies them.

    They are from E. Alpaydin and C. Kaynak's `Optical Recognition of Handwritten Digits
    <https://doi.org/10.24432/C50P49>`_ (CC BY 4.0).

    Args:
        mode: 'all' for the 1,797 pictures, 'test' for every fifth picture of each digit, or 'train'
            for the others. The same people wrote both parts.

    Returns:
        The pictures, ``[N, 64]`` floats from 0 (paper) to 1 (ink), row by row; and their labels,
        ``[N]`` int64.

    Examples:
        >>> import minigrad as mg
        >>> images, labels = mg.io.load_digits('train')
        >>> images.shape, labels[:5]
        ([1442, 64], Tensor([0, 1, 2, 3, 4]))
        >>> images.reshape([-1, 1, 8, 8]).shape  # for a convolution
        [1442, 1, 8, 8]
    """
    validation.choice("mode", mode, "all", "train", "test")
    rows = np.loadtxt(_read("digits.csv.gz").splitlines(), np.int64, delimiter=",")
    held_out = np.zeros(len(rows), bool)
    for digit in range(10):
        held_out[np.flatnonzero(rows[:, -1] == digit)[4::5]] = True
    if mode != "all":
        rows = rows[held_out if mode == "test" else ~held_out]
    return Tensor(rows[:, :-1] / 16, to_dtype(None)), Tensor(rows[:, -1])


def load_sunspots() -> tuple[Tensor, Tensor]:
    """Load the sunspot number of each year from 1700 to 2008: a series with a cycle of 11 years.

    It is from the US National Geophysical Data Center, and in the public domain.

    Returns:
        The years, ``[309]`` int64; and the numbers, ``[309]`` floats from 0 to about 190. Scale
        them down before training.

    Examples:
        >>> import minigrad as mg
        >>> years, spots = mg.io.load_sunspots()
        >>> years[:4], spots[:4]
        (Tensor([1700, 1701, 1702, 1703]), Tensor([ 5., 11., 16., 23.]))
    """
    years, spots = np.loadtxt(_read("sunspots.csv").splitlines()[1:], delimiter=",").T
    return Tensor(years, "int64"), Tensor(spots, to_dtype(None))


def load_text(source: str | os.PathLike[str], encoding: str | None = None) -> str:
    """Load a bundled text, or a text file however it was saved. :chapter:`14` learns from it.

    Args:
        source: 'python' for Python's language reference (PSF licence); 'tang' for the Three Hundred
            Tang Poems, one on each line (public domain); or the path of a file of up to 256 MiB.
            For a file that is itself called 'tang', write './tang'.
        encoding: The file's encoding, such as 'shift_jis' or 'cp1252'. With None, UTF-8, UTF-16,
            UTF-32, GBK and Big5 are told apart. Name any other, or it may be misread as one of
            those. In the browser, None means UTF-8.

    Returns:
        The text, with one newline character for each line end.

    Raises:
        ValueError: The file is missing, too big, or not text in that encoding; or there is no
            such encoding.

    Examples:
        >>> import minigrad as mg
        >>> poems = mg.io.load_text('tang').splitlines()
        >>> len(poems)
        313
        >>> next(poem for poem in poems if poem.startswith('白日依'))
        '白日依山尽，黄河入海流。欲穷千里目，更上一层楼。'
        >>> from pathlib import Path
        >>> size = Path('menu.txt').write_bytes('café'.encode('cp1252'))
        >>> mg.io.load_text('menu.txt', encoding='cp1252')
        'café'
    """
    if not isinstance(source, (str, os.PathLike)):
        raise TypeError(f"source must be 'python', 'tang' or a path, not {source!r}")
    codec = None if encoding is None else checked_encoding(encoding)
    if source not in TEXTS:
        return read_text(source, encoding=encoding)
    if codec not in (None, "utf-8"):
        advice = f"leave the encoding out, or write './{source}' for a file of that name"
        raise ValueError(f"the bundled {source!r} is UTF-8, not {encoding}; {advice}")
    return _read(f"{source}.txt.gz")
