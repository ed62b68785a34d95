"""What a reader meets, in both languages, with no network."""

import io
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import pytest

pytestmark = pytest.mark.slow
LANGUAGES = ["en", "zh"]
WIDTHS = {"desktop": 1280, "phone": 360}

FAULTS_OF_A_PAGE = """async () => {
  await window.MathJax?.startup?.promise;
  const all = (selector) => [...document.querySelectorAll(selector)];
  // MathJax shows a command that it does not know in red.
  const wrong = "mjx-merror, mjx-mtext[style*='red']";
  const badMaths = (node) => !node.querySelector("mjx-container") || node.querySelector(wrong);
  return [
    ...all(".math").filter(badMaths).map((node) => `maths: ${node.textContent}`),
    ...all("article img").filter((image) => !image.naturalWidth || !image.alt)
      .map((image) => `picture: ${image.src}`),
  ];
}"""
CUT_OFF_IN_A_LINE = """[...document.querySelectorAll("span.math")]
  .filter((node) => node.querySelector("mjx-math")?.offsetWidth > node.clientWidth + 2)
  .map((node) => node.textContent)"""
CLIPPED = """[...document.querySelectorAll(
  "div.math, div.math mjx-container, .bd-sidebar-secondary a")]
  .filter((node) => node.scrollWidth > node.clientWidth + 2).map((node) => node.textContent)"""
# What Markdown, MyST or docutils did not understand, outside code that may quote it.
LEFT_OVER = """() => {
  const article = (document.querySelector("article") ?? document.body).cloneNode(true);
  const remarks = article.textContent.match(/Duplicate \\w+ target name.*|System Message.*/g);
  const parameters = "strong:has(+ .api-type)";  // such as **kwargs
  const quoted = `pre, code, .math, .sig, script, ${parameters}`;
  for (const node of article.querySelectorAll(quoted)) node.remove();
  const marks = article.textContent.match(/.{0,20}(\\*\\*|:::|`|\\$).{0,20}/g);
  const turned = article.textContent.match(/.{0,20}([（：；、(][’”]|[‘“][），。；)]).{0,20}/g);
  return [remarks, marks, turned].flatMap((found) => found ?? []);
}"""
SPILL = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


class Links(HTMLParser):
    """The addresses that a page uses, and the anchors that it offers."""

    def __init__(self, path):
        super().__init__()
        self.addresses, self.anchors = set(), {""}
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.addresses.update(value for name, value in attrs if name in ("href", "src") and value)
        self.anchors.update(value for name, value in attrs if name == "id")


def pages_of(folder):
    return [path for path in sorted(folder.rglob("*.html")) if "_static" not in path.parts]


def test_no_link_is_broken(site):
    pages = {path: Links(path) for path in pages_of(site)}
    broken = []
    for path, links in pages.items():
        for link in (urlsplit(each) for each in links.addresses):
            if link.scheme:
                continue
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            anchors = pages[target].anchors if target in pages else {""}
            if not target.is_file() or unquote(link.fragment) not in anchors:
                broken.append(f"{path.relative_to(site)}: {link.geturl()}")
    assert not broken, "\n".join(broken)
    assert len(pages) > 10


@pytest.mark.parametrize("share", range(3))  # so that several processes can share the pages
@pytest.mark.parametrize("language", LANGUAGES)
def test_every_page_renders_and_fits_the_screen(tab, site, address, language, share):
    faults, formulas = [], 0
    for path in pages_of(site / language)[share::3]:
        name = path.relative_to(site).as_posix()
        tab.goto(address + name)
        faults += [f"{name}: {fault}" for fault in tab.evaluate(FAULTS_OF_A_PAGE)]
        faults += [f"{name}: left over: {text}" for text in tab.evaluate(LEFT_OVER)]
        formulas += tab.locator("mjx-container").count()
        for screen, width in WIDTHS.items():
            tab.set_viewport_size({"width": width, "height": 800})
            if tab.evaluate(SPILL) > 0:
                faults.append(f"{name} is wider than a {screen}")
            faults += [f"{name}: cut off: {text}" for text in tab.evaluate(CUT_OFF_IN_A_LINE)]
            if screen == "desktop":  # on a phone, a long formula scrolls
                faults += [f"{name}: too wide: {text}" for text in tab.evaluate(CLIPPED)]
    assert not faults, "\n".join(faults)
    assert formulas > 0


@pytest.mark.parametrize("width", WIDTHS.values())
def test_the_language_switch_stays_on_the_page(tab, address, width):
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto(address + "en/reference/glossary.html")
    for language, title in (("zh", "术语表"), ("en", "Glossary")):
        box = tab.locator("#language-switch").bounding_box()
        assert box["y"] >= 0 and box["x"] + box["width"] <= width
        tab.click("#language-switch")
        tab.wait_for_url(f"{address}{language}/reference/glossary.html")
        assert tab.inner_text("article h1").startswith(title)


def test_the_contents_open_on_a_phone(tab, address):
    tab.set_viewport_size({"width": WIDTHS["phone"], "height": 800})
    tab.goto(address + "zh/index.html")
    tab.locator(".primary-toggle:visible").first.click()
    tab.click("nav a[href='reference/glossary.html']")
    tab.wait_for_url(address + "zh/reference/glossary.html")
    assert tab.inner_text("article h1").startswith("术语表")


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_finger_can_hit_the_buttons_on_a_phone(open_tab, address, language):
    tab = open_tab(address, viewport={"width": 360, "height": 800}, has_touch=True)
    tab.goto(f"{address}{language}/chapters/01-tensors.html")
    buttons = tab.locator(".bd-header-article :is(a, button):visible").all()
    assert len(buttons) >= 5
    for box in (button.bounding_box() for button in buttons):
        assert min(box["width"], box["height"]) >= 44 and 0 <= box["x"] <= 360 - box["width"]
    tab.locator(".primary-toggle:visible").first.click()
    links = tab.locator("nav.bd-links a:visible")
    links.first.wait_for()
    assert min(links.evaluate_all("(links) => links.map((link) => link.offsetHeight)")) >= 44


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_formula_is_shaded_at_each_edge_that_hides_more(open_tab, address, scheme):
    from PIL import Image

    tab = open_tab(address, viewport={"width": 360, "height": 800}, color_scheme=scheme)
    tab.goto(address + "en/chapters/12-lstm.html")
    tab.evaluate("MathJax.startup.promise")
    formulas = tab.locator("div.math mjx-container")
    hidden = formulas.evaluate_all("(all) => all.map((x) => x.scrollWidth - x.clientWidth)")
    wide, narrow = (formulas.nth(hidden.index(pick(hidden))) for pick in (max, min))

    def shaded(formula):
        image = Image.open(io.BytesIO(formula.screenshot()))
        left, middle, right = (image.getpixel((x, 3)) for x in (2, 150, image.width - 3))
        return [left != middle, right != middle]

    assert shaded(narrow) == [False, False]
    assert shaded(wide) == [False, True]
    wide.evaluate("(formula) => (formula.scrollLeft = formula.scrollWidth)")
    assert shaded(wide) == [True, False]
