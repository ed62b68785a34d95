"""Where a notebook's links lead: to the book's site, to the notebooks beside it, or nowhere."""

import functools
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from minigrad.book import anchors, wheel
from minigrad.doctools.api.names import public_api

_CHAPTER = {"en": "Chapter {}", "zh": "第 {} 章"}
_INLINE = re.compile(
    r"\{(?P<role>[\w:-]+)\}`(?P<content>[^`]+)`|(?P<ticks>`+).+?(?P=ticks)"
    r"|\[(?P<text>[^\[\]]+)\]\((?P<page>[^():#]+\.md|(?=#))(?P<anchor>#[^()]*)?\)",
    re.S,
)


@dataclass(frozen=True)
class Links:
    """The links of one page, of the language in ``folder``.

    ``address`` is that of the site, and ``beside`` the pages whose notebooks lie beside this one.
    """

    page: Path
    folder: Path
    address: str | None
    beside: Collection[Path]

    def rewrite(self, text: str) -> str:
        """Turn roles and links to pages into Markdown's links, or else into plain text."""
        return _INLINE.sub(self._inline, text)

    def _inline(self, found: re.Match[str]) -> str:
        if found["text"]:
            if not (found["page"] or self.address):  # each notebook viewer has anchors of its own
                return found["text"]
            page = (self.page.parent / (found["page"] or self.page.name)).resolve()
            anchor = found["anchor"] or ""
            if anchor and page.is_file() and page.is_relative_to(self.folder):
                english = self.folder.parent / "en" / page.relative_to(self.folder)
                anchor = f"#{anchors.on_the_site(anchor[1:], page, english)}"
            return self._link(found["text"], page, anchor)
        if not found["role"]:
            return found[0]
        explicit = re.fullmatch(r"(.+?)\s*<(.+)>", found["content"], re.S)
        title, target = explicit.groups() if explicit else (None, found["content"])
        if found["role"] == "chapter":
            text = title or _CHAPTER[self.folder.name].format(target)
            chapter = next(self.folder.glob(f"chapters/{target:0>2}-*.md"), None)
            return self._link(text, chapter) if chapter else text
        if found["role"] == "wheel":
            is_near = self.address or self.beside
            return f"[{target}]({self.address or '../'}{wheel.NAME})" if is_near else target
        code = f"`{title or (target.rpartition('.')[2] if target.startswith('~') else target)}`"
        if found["role"] == "api" and self.address:
            public = public_api("minigrad").link_target(target.removeprefix("~"))
            if public and (entry := _entries(self.folder.parent).get(public.name)):
                return self._link(code, self.folder / "api" / entry[0], f"#{entry[1]}")
        return code

    def _link(self, text: str, page: Path, anchor: str = "") -> str:
        if self.address and page.is_relative_to(self.folder):
            path = page.relative_to(self.folder.parent).with_suffix(".html").as_posix()
            return f"[{text}]({self.address}{path}{anchor})"
        return f"[{text}]({page.stem}.ipynb)" if page in self.beside else text


@functools.cache
def _entries(book: Path) -> dict[str, tuple[str, str]]:
    """The file and the anchor of each public object's entry, which both languages share."""
    found = {}
    for page in sorted(book.glob("en/api/*.md")):
        for name in " ".join(re.findall(r"\{docstrings\}([^`]*)", page.read_text("utf-8"))).split():
            if public := public_api("minigrad").by_name.get(name):
                found[public.name] = page.name, name
                for member in public.members:
                    found[member.name] = page.name, f"{name}.{member.names[0].rpartition('.')[2]}"
    return found
