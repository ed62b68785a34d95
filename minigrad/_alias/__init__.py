"""Let ``import paddle`` give minigrad."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys
from types import ModuleType

from minigrad import device

_NAME = "paddle"
# The paddle.py in this folder serves the Pythons that this one starts, since they inherit its path.
_FOR_CHILDREN = os.path.join(os.path.dirname(__file__), "path")


class _Submodules:
    """Finds and loads paddle.x.y as the very module minigrad.x.y, and not as a second copy."""

    @classmethod
    def find_spec(
        cls, fullname: str, path: object = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        top, dot, rest = fullname.partition(".")
        ours = f"minigrad.{rest}"
        if top == _NAME and dot and (ours in sys.modules or importlib.util.find_spec(ours)):
            return importlib.machinery.ModuleSpec(fullname, cls, origin=ours)  # type: ignore[arg-type]
        return None

    @staticmethod
    def create_module(spec: object) -> None:
        """Take Python's blank module, since it writes the spec into whichever it gets here."""

    @staticmethod
    def exec_module(blank: ModuleType) -> None:
        assert blank.__spec__ and blank.__spec__.origin
        sys.modules[blank.__name__] = importlib.import_module(blank.__spec__.origin)


def install_as(name: str) -> None:
    """Make ``import paddle``, and its submodules, mean minigrad from here on.

    Call it in a notebook's first cell; for a script, use ``minigrad run``. It holds for the Pythons
    that this one starts too, as in ``!python train.py``. As in Paddle, a GPU that works becomes the
    current device: call :api:`minigrad.set_device` afterwards for another. Nothing on disk changes.

    Args:
        name: 'paddle'.

    Raises:
        RuntimeError: The real Paddle is imported already.

    Examples:
        >>> import minigrad as mg
        >>> mg.install_as('paddle')
        >>> import paddle.nn as nn
        >>> nn.Linear is mg.nn.Linear
        True
    """
    if name != _NAME:
        raise ValueError(f"minigrad has Paddle's API, so the name must be 'paddle', not {name!r}")
    minigrad, found = sys.modules["minigrad"], sys.modules.get(_NAME)
    if found is minigrad:
        return
    if found is not None:
        raise RuntimeError(
            f"the real Paddle is already imported ({found!r}), and its tensors do not mix with "
            "minigrad's. Restart Python or the notebook's kernel, and call "
            "minigrad.install_as('paddle') before anything imports paddle."
        )
    _forget_modules()  # an import of the real one that failed leaves some behind
    sys.modules[_NAME] = minigrad
    sys.meta_path.insert(0, _Submodules)
    sys.path.insert(0, _FOR_CHILDREN)
    _set_python_path([_FOR_CHILDREN, *_python_path()])
    if device.get_device() == "cpu" and device.cuda.device_count():
        device.set_device("gpu")


def is_installed() -> bool:
    """Tell whether ``install_as`` is in force."""
    return _Submodules in sys.meta_path


def uninstall() -> None:
    """Undo ``install_as``, so that one page's example cannot make another's pass."""
    if is_installed():
        sys.meta_path.remove(_Submodules)
        sys.path[:] = [folder for folder in sys.path if folder != _FOR_CHILDREN]
        _set_python_path(_python_path())
        _forget_modules()


def _forget_modules() -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == _NAME]:
        del sys.modules[name]


def _python_path() -> list[str]:
    """List the folders of PYTHONPATH, other than ours."""
    text = os.environ.get("PYTHONPATH")
    return [folder for folder in text.split(os.pathsep) if folder != _FOR_CHILDREN] if text else []


def _set_python_path(folders: list[str]) -> None:
    os.environ.pop("PYTHONPATH", None)
    if folders:
        os.environ["PYTHONPATH"] = os.pathsep.join(folders)
