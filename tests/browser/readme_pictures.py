"""Take the READMEs' pictures of the book again: pytest tests/browser/readme_pictures.py"""

from pathlib import Path

import pytest

PICTURES = Path(__file__).parents[2] / ".github"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_home_pages_example_at_its_last_frame(open_tab, address, language):
    tab = open_tab(address, viewport={"width": 1280, "height": 1100})
    tab.goto(f"{address}{language}/index.html")
    figure = tab.locator("article figure").first
    steps = figure.locator(".live-slides input")
    steps.press("End")
    steps.blur()
    assert figure.locator(".live-slides output").text_content() == "4 / 4"
    heading = tab.locator("article h2").first.bounding_box()
    top, bottom = heading["y"] - 30, figure.locator("figcaption").bounding_box()["y"] - 36
    right = heading["x"] + heading["width"] + 24
    clip = {"x": 0, "y": top, "width": right, "height": bottom - top}
    tab.screenshot(path=PICTURES / f"book-{language}.png", clip=clip)
