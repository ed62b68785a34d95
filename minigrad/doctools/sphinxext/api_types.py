"""Link each name in a type to its explanation: a class's entry, or an ``api-type`` role."""

import re
import sys

from docutils import nodes
from sphinx import addnodes
from sphinx.domains.python import PythonDomain
from sphinx.util.docutils import SphinxRole
from sphinx.util.nodes import make_id

from minigrad.doctools.api.names import Public, public_api
from minigrad.doctools.sphinxext.links import RoleResult

_NAME = re.compile(r"((?<![\w'\".])(?:\w+\.)*[A-Z]\w*)")


class TypeRole(SphinxRole):
    """``{api-type}`Axes``` marks the place that explains a type which has no entry."""

    def run(self) -> RoleResult:
        anchor = make_id(self.env, self.inliner.document, "type", self.text)
        name = nodes.inline("", "", nodes.literal(self.text, self.text), ids=[anchor])
        self.set_source_info(name)
        domain = self.env.get_domain("py")
        assert isinstance(domain, PythonDomain)
        domain.note_object(self.text, "data", anchor, location=name)
        return [name], []


def linked_type(type_: str, user: Public) -> list[nodes.Node]:
    """A type in the entry of ``user``. A name that no page explains, such as ``Any``, is text."""
    shown: list[nodes.Node] = []
    for index, part in enumerate(_NAME.split(type_)):
        text = nodes.inline(part, part)
        text["support_smartquotes"] = False
        if index % 2:
            target = _target(part.rpartition(".")[2], user)
            link = addnodes.pending_xref("", text, refdomain="py", reftype="obj", reftarget=target)
            shown.append(link)
        elif part:
            shown.append(text)
    return shown


def _target(name: str, user: Public) -> str:
    """The public class of that name. Of two, it is the one that the user's own module means."""
    api = public_api(user.name.partition(".")[0])
    classes = [x for x in api.objects if x.kind == "class" and x.name.endswith(f".{name}")]
    meant = getattr(sys.modules.get(getattr(user.obj, "__module__", "")), name, None)
    return next((each.name for each in classes if meant is None or each.obj is meant), name)
