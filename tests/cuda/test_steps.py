"""Profile.steps shows what each thread did in each phase."""

from xml.etree import ElementTree

import numpy as np
import pytest
from numba import cuda

from minigrad.cuda import KernelError, launch, profile
from tests.cuda import user_kernels as user
from tests.cuda.test_simulator import FAULTS, on

pytestmark = pytest.mark.usefixtures("either_way")
TEXT = "{http://www.w3.org/2000/svg}text"


def profiled(kernel, grid, block, *arrays, **options):
    with profile() as launches:
        launch(kernel, grid, block, *arrays, **options)
    return launches[0]


def lines(slide):
    return [
        " ".join(text.text.split()) for text in ElementTree.fromstring(slide.to_svg()).iter(TEXT)
    ]


def cells(slide):
    """Read the tables as an eye does, by row and column."""
    found = {}
    for table in ElementTree.fromstring(slide.to_svg()).iterfind(".//*[@class='table']"):
        title, *rest = table.iter(TEXT)
        rows = {each.get("y"): each.text for each in rest if each.get("x") == "0"}
        heads = {each.get("x"): each.text for each in rest if each.get("y") not in rows}
        for each in rest:
            if each.get("x") in heads and each.get("y") in rows:
                element = title.text.split()[0] + heads[each.get("x")]
                found[rows[each.get("y")], element] = each.text
    return found


def test_each_phase_has_its_values_and_the_line_reached():
    run = profiled(user.reverse_with_other_spellings, 1, 2, on("sim", [3, 7]), shared_bytes=8)
    first, second = run.steps()
    assert cells(first) == {
        **{("0", "x[0]"): "3", ("0", "shared[0]"): "→3"},
        **{("1", "x[1]"): "7", ("1", "shared[1]"): "→7"},
    }
    assert cells(run.steps("shared")[1]) == {("0", "shared[1]"): "7", ("1", "shared[0]"): "3"}
    assert lines(first)[lines(first).index("↑ barrier: thread 0–1") - 1].endswith(" wait()")
    assert {"return: thread 0–1", "x (global)", "shared (shared)"} <= set(lines(second))


def test_blocks_follow_each_other_and_an_atomic_update_shows_what_it_left():
    slides = profiled(user.atomic_sum, 2, 2, on("sim", [1, 2, 3, 4]), on("sim", [0])).steps("total")
    assert [list(cells(each).values()) for each in slides] == [["⇒1", "⇒3"], ["⇒6", "⇒10"]]
    assert lines(slides[1])[0] == "atomic_sum: block 1, phase 0"


@pytest.mark.parametrize("view", [np.s_[:, :], np.s_[::-1, 1::2], np.s_[2:3, ::-2]])
@pytest.mark.parametrize("turned", [False, True])
def test_elements_have_the_indexes_that_the_kernel_sees(view, turned):
    @cuda.jit
    def negate(x):
        for row in x:
            row[cuda.threadIdx.x] *= -1

    x = on("sim", np.arange(1, 21).reshape(4, 5), "int64")[view]
    x = x.T if turned else x
    want = {(str(j), f"x[{i},{j}]"): f"{v}→{-v}" for (i, j), v in np.ndenumerate(x.get())}
    assert cells(profiled(negate, 1, x.shape[1], x).steps()) == want


@pytest.mark.parametrize(("name", "grid", "block"), sorted({row[:3] for row in FAULTS}, key=str))
def test_a_fault_is_on_the_last_slide_if_asked_for(name, grid, block):
    with pytest.raises(KernelError) as caught, profile(faulty=True) as kept, profile() as dropped:
        launch(getattr(user, name), grid, block, on("sim", [1, 2, 3, 4]))
    assert dropped == [] and kept[0].fault == str(caught.value)
    shown, headline = lines(kept[0].steps()[-1]), kept[0].fault.splitlines()[0]
    assert headline in shown
    marked = [shown[i - 1] for i, line in enumerate(shown) if line.startswith("↑ fault")]
    assert len(marked) == (0 if "divergent" in headline else 1)
    assert all(f"# {name}" in line for line in marked)


def test_a_race_shows_both_threads():
    with pytest.raises(KernelError), profile(faulty=True) as launches:
        launch(user.lost_update, 1, 2, on("sim", [1]))
    assert cells(launches[0].steps()) == {("0", "x[0]"): "1→2", ("1", "x[0]"): "?"}


def test_the_kernels_text_stays_text(tmp_path):
    @cuda.jit
    def kernel(x):
        x[0] = 1  # </text><script>&

    kernel.py_func.__name__ = "</title><script>"
    slides = profiled(kernel, 1, 1, on("sim", [0])).steps()
    slides.save(tmp_path / "steps.html")
    assert "<script>" not in (tmp_path / "steps.html").read_text("utf-8")
    assert any(line.endswith("# </text><script>&") for line in lines(slides))
    with pytest.raises(ValueError, match="only graphs"):
        slides.to_dot()


@pytest.mark.parametrize(
    ("grid", "block", "reads", "limit"),
    [(1, 65, 1, "64 threads"), (101, 1, 1, "100 phases"), (1, 1, 20_001, "20,000 reads")],
)
def test_a_large_launch_is_counted_but_not_drawn(grid, block, reads, limit):
    @cuda.jit
    def read(x):
        for _ in range(reads):
            x[0]

    run = profiled(read, grid, block, on("sim", [0]))
    assert run.global_reads == grid * block * reads
    with pytest.raises(ValueError, match=f"read has more than {limit}"):
        run.steps()
    with pytest.raises(ValueError, match="no array 'y'"):
        run.steps("y")
