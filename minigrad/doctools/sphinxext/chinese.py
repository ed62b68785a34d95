"""Make Sphinx at home with Chinese, which has no spaces between its words."""

import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.search.en import SearchEnglish
from sphinx.transforms import SphinxTransform

from minigrad.doctools.sphinxext.links import is_chinese

_HAN = r"\u3400-\u9fff"
_PUNCTUATION = r"\u3000-\u303f\uff00-\uffef"
_WIDE = rf"[{_HAN}{_PUNCTUATION}“”‘’…—]"
_HAN_RUN = re.compile(rf"[{_HAN}]+")
# A break between Chinese and a Latin word stays: a space belongs there.
_NEEDLESS_BREAK = re.compile(
    rf"(?<={_WIDE})\n(?={_WIDE})|(?<=[{_PUNCTUATION}])\n|\n(?=[{_PUNCTUATION}])"
)


def leave_quotes_alone(app: Sphinx, config: Config) -> None:
    """Sphinx tells an opening quote by the space before it, so in Chinese it would turn them."""
    if is_chinese(config):
        config.smartquotes = False


class JoinLines(SphinxTransform):
    """Remove the line breaks of the source that a browser would show as spaces."""

    default_priority = 700

    def apply(self, **kwargs: Any) -> None:
        for paragraph in self.document.findall(_is_prose):
            texts = list(paragraph.findall(nodes.Text))
            # A break often lies between two nodes, so look at their text as a whole.
            needless = {match.start() for match in _NEEDLESS_BREAK.finditer("".join(texts))}
            if not needless:
                continue
            start = 0
            for text in texts:
                kept = "".join(c for at, c in enumerate(text, start) if at not in needless)
                start += len(text)
                _replace(text, kept)


class HoldPunctuation(SphinxTransform):
    """Keep a formula on one line with the marks round it. A browser would break between them."""

    default_priority = 705

    def apply(self, **kwargs: Any) -> None:
        for formula in list(self.document.findall(nodes.math)):
            parent, index = formula.parent, formula.parent.index(formula)
            after = _split_off(parent, index + 1, "^[，。、；：？！）”,.;:?!)]+")
            before = _split_off(parent, index - 1, "[（“(]+$")
            if before or after:
                parent[index] = held = nodes.inline(classes=["unbroken"])
                held.extend([nodes.Text(before), formula, nodes.Text(after)])


def _split_off(parent: nodes.Element, index: int, pattern: str) -> str:
    """Take what matches out of a child, if that child is text."""
    text = parent[index] if 0 <= index < len(parent) else None
    if not isinstance(text, nodes.Text) or not (found := re.search(pattern, text)):
        return ""
    parent[index] = nodes.Text(re.sub(pattern, "", text))
    return found[0]


def _is_prose(node: nodes.Node) -> bool:
    return isinstance(node, nodes.paragraph | nodes.caption)


def _replace(old: nodes.Text, text: str) -> None:
    """Replace a text, joining it to the one before, so that search sees a word across a break."""
    siblings = old.parent.children
    index = next(i for i, sibling in enumerate(siblings) if sibling is old)
    if index and isinstance(siblings[index - 1], nodes.Text):
        index -= 1
        text = str(siblings.pop(index)) + text
    old.parent[index] = nodes.Text(text)


class SearchChinese(SearchEnglish):
    """Index each character and each pair of neighbours, and look a query up by its pairs.

    Splitting into words with a dictionary misses a subject's own terms, such as 反向传播.
    """

    lang = "zh"
    js_splitter_code = rf"""
function splitQuery(query) {{
  const words = query.match(/[{_HAN}]+|(?:(?![{_HAN}])[\p{{L}}\p{{N}}_])+/gu) || [];
  return words.flatMap((word) => {{
    if (word.length === 1 || !/[{_HAN}]/.test(word)) return [word];
    return [...word.slice(1)].map((character, i) => word[i] + character);
  }});
}}
"""

    def split(self, input: str) -> list[str]:
        runs = _HAN_RUN.findall(input)
        pairs = [run[i : i + 2] for run in runs for i in range(len(run) - 1)]
        return [*"".join(runs), *pairs, *super().split(_HAN_RUN.sub(" ", input))]
