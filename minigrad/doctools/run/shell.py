"""The IPython shell in which a notebook's magics run. Only a page that has some loads this."""

import difflib
import os
import re
import shutil
import sys
import tempfile
import types
from typing import Any, Self

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

# An installer would change what every other page sees, and the user's own environment.
_INSTALLS = re.compile(
    r"\b(?:pip[\d.]*|conda|mamba|micromamba|uv|poetry|apt|apt-get|yum|dnf|brew|npm)\b"
    r"[^\n;&|]*?\s(?:install|uninstall|add|remove|update|upgrade|sync)\b"
)
_INSTALLERS = ("pip", "conda", "mamba", "micromamba", "uv")
_NO_INSTALLS = "a command that installs packages is left out"


class Shell(InteractiveShell):  # type: ignore[misc]
    """It has no window, keeps no history and installs nothing. A process can have only one."""

    left_out: list[str]

    @classmethod
    def over(cls, module: types.ModuleType) -> Self:
        """Start the shell, with a page's module as its namespace."""
        config = Config(HistoryManager={"enabled": False}, InteractiveShell={"display_page": True})
        with tempfile.TemporaryDirectory() as profile:  # the user's own is neither read nor written
            shell: Self = cls.instance(config=config, ipython_dir=profile, user_module=module)
        shell.left_out = []
        for name in _INSTALLERS:
            shell.register_magic_function(
                lambda _: shell.left_out.append(_NO_INSTALLS), "line", name
            )
        os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
        return shell

    def translate(self, source: str) -> tuple[str, list[int]]:
        """Return a cell as Python, and for each line of that, the index of a line of the cell."""
        written = source.split("\n")
        # These two change nothing that is checked, and would hide an error or its line.
        top = int(written[0].strip() in ("%%time", "%%capture"))
        python: str = self.transform_cell("\n".join(written[top:]))
        matcher = difflib.SequenceMatcher(None, written, python.split("\n"), autojunk=False)
        origins: list[int] = []
        for change, start, end, new_start, new_end in matcher.get_opcodes():
            # A magic becomes one line, however many backslashes it was continued with.
            firsts = [
                index
                for index in range(max(start, top), end)
                if change == "equal" or index == start or not written[index - 1].endswith("\\")
            ]
            origins += [*firsts, *[max(end - 1, 0)] * new_end][: new_end - new_start]
        return python, origins

    def take_left_out(self) -> str:
        """Say why the last cell did not get all that it asked for, if it did not."""
        reasons = "; ".join(dict.fromkeys(self.left_out))
        self.left_out.clear()
        return reasons

    def showtraceback(self, *args: object, **options: object) -> None:
        """Let an error through, where a magic would print it and go on."""
        if error := sys.exception():
            raise error

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        """Go on drawing off screen."""
        return None, "agg"

    def enable_gui(self, gui: str | None = None) -> None:
        """Start no event loop."""

    def var_expand(self, cmd: str, depth: int = 0, **options: Any) -> Any:
        """Put values into a command. Every ``!`` line comes this way, so installers stop here."""
        expanded = super().var_expand(cmd, depth + 1, **options)
        is_for_the_system = sys._getframe(1).f_code.co_name in ("system_piped", "getoutput")
        return "cd ." if is_for_the_system and self._installs(expanded) else expanded

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        """Run a ``%%`` cell, unless it is a script for a program that this machine lacks."""
        program = line.strip().partition(" ")[0] if magic_name == "script" else magic_name
        if program in ("bash", "sh", "cmd", "perl", "ruby"):
            if not shutil.which(program):
                return self.left_out.append(f"needs {program}")
            if self._installs(cell):
                return None
        return super().run_cell_magic(magic_name, line, cell)

    def _installs(self, command: str) -> bool:
        if found := bool(_INSTALLS.search(command)):
            self.left_out.append(_NO_INSTALLS)
        return found
