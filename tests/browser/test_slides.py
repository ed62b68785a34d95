"""A series of pictures shows one step at a time, with no Python."""

import re
from urllib.parse import unquote

import pytest

import minigrad as mg

pytestmark = pytest.mark.slow


def shown(slides):
    return unquote(slides.locator("img.plot").get_attribute("src"))


@pytest.mark.parametrize(("language", "labels"), [("en", "Previous Next"), ("zh", "上一步 下一步")])
def test_a_built_figure_is_stepped_through_on_a_phone(open_tab, address, language, labels):
    tab = open_tab(address, viewport={"width": 360, "height": 700}, has_touch=True)
    tab.goto(page := f"{address}{language}/chapters/19-cuda-lstm.html")
    slides = tab.locator("figure.plot > .live-slides:has(input[max='7'])")
    previous, following = (slides.get_by_role("button", name=name) for name in labels.split())

    def is_at(step):
        phases = re.findall(r">two_barriers: block 0, phase (\d)</text>", shown(slides))
        return (slides.locator("output").text_content(), phases) == (f"{step} / 7", [str(step - 1)])

    assert is_at(1) and previous.get_attribute("aria-disabled") == "true"
    following.tap()
    assert is_at(2)
    for key, step in [("ArrowRight", 3), ("End", 7), ("ArrowRight", 7), ("ArrowLeft", 6)]:
        following.press(key)
        assert is_at(step) and tab.url == page
    slides.get_by_role("slider").fill("4")
    previous.tap()
    assert is_at(3)
    for box in (previous.bounding_box(), following.bounding_box()):
        assert min(box["width"], box["height"]) >= 44 and 0 <= box["x"] <= 360 - box["width"]
    tab.wait_for_function("image => image.naturalWidth", arg=slides.locator("img").element_handle())


def test_only_a_series_is_made_into_slides(tab, address):
    tab.goto(address + "en/chapters/19-cuda-lstm.html")
    walk = mg.viz.draw_backward(mg.to_tensor(3.0, stop_gradient=False).exp().sin())
    texts = [each.to_svg() for each in (walk, walk[0], walk[:1])] + ['<svg class="slide"', ""]
    count = "text => liveSlides(text, 'alt')?.querySelector('output').value ?? null"
    assert [tab.evaluate(count, text) for text in texts] == ["1 / 3", None, None, None, None]
