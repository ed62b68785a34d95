"""Chinese rst entries, laid out as Paddle and as MindSpore lay them out, are held to the code."""

import sys
from pathlib import Path

import pytest

from minigrad.cli import main
from minigrad.doctools.api.signatures import Parameter
from minigrad.doctools.lint import prose

CODE = '''
from __future__ import annotations

__all__ = ["stack", "Shelf"]


def stack(books: list[str], height: int = 3, side: str = "left", *, gap: float = 1e-3, tag=None):
    """This OP has no example, which is the project's own affair."""


def _logged(function):
    def wrapper(self, *args, **kwargs):
        return function(self, *args, **kwargs)

    return wrapper


class Shelf:
    """A shelf.

    Args:
        width (Union[int, tuple[int]]): How wide.
        depth (int, optional): How deep. Default: 30.
    """

    @_logged
    def __init__(self, width, depth=None): ...

    def put(self, book: str, row: int = 0): ...

    @staticmethod
    def join(*shelves, **options): ...

    @classmethod
    def load(cls, path: str): ...

    @property
    def size(self): ...
'''
PAGES = {
    "paddle/stack_cn.rst": r"""
stack
-----

.. py:function:: shelf.stack(books, height=3, side="left", *, gap=0.001, tag=None):

该 OP 把书摞起来,不改变顺序。

参数
::::::::::::

    - **books** (list|tuple) - 要摞的书。
    - **height** （int，可选） – 最多几本。
      默认值为 3。
    - **side** (str, 可选)：靠哪一边。默认：``'left'`` 。

        - **left** - 左边，默认值为 1。
        - **right** - 右边。

.. note::
    - **loose** - 这不是参数。

    .. code-block:: rst

        .. py:function:: shelf.quoted()

其余的只能用关键字给出。

    - **gap（float，可选)** : 间隙，默认 1e-3。
    - tag (str，可选) - 标签。默认值为 None，表示没有。

返回
::::::::::::
    - **pile** (list) - 一摞书。
""",
    "paddle/Shelf_cn.rst": r"""
.. py:class:: shelf.Shelf(width, depth=None)

参数
:::::::::
- **width** (int|tuple) - 宽度。
- **depth** (int，可选) - 深度，默认值为 30。

Rows（各层）
:::::::::

方法
:::::::::
put(book, row=0)
'''''''''
**参数**

    - **book** (str) - 书名。
    - **row** (int，可选) - 第几层。默认是 0。

**返回**

    - **done** (bool) - 是否放下。

load(path)
'''''''''
参数：
    path (str) - 文件。

返回：书架。

weight
'''''''''
实例的属性。
""",
    "mindspore/shelf.stack.rst": r"""
.. py:function:: shelf.stack(books, height=3, side='left', *, \
                             gap=1e-3, tag=None) -> list

    把书摞起来。

    参数：
        - **books** (list[str]) - 要摞的书。
        - **height** (`int`) - 最多几本。默认值： ``3`` 。

        .. include:: side.rst

    关键字参数：
        - **gap** (float, 可选) - 间隙。默认 ``0.001`` 。
        - **tag** (:class:`shelf.Tag`, 可选) - 标签。

    异常：
        - **TypeError** - `books` 不是列表。
""",
    "mindspore/side.rst": "- **side** (str) - 靠哪一边。默认值： ``'left'`` 。\n",
    "mindspore/shelf.Shelf.rst": r"""
.. py:class:: shelf.Shelf(width, depth=None)

    参数：
        - **width**、**depth** - 尺寸。

    输入：
        - **x** (Tensor) - 输入。

    .. py:method:: join(*shelves, **options)
        :staticmethod:

        参数：
            - **\*shelves** (Shelf) - 书架。
            - **colour** (str) - 颜色。

    .. py:method:: load(path)
        :classmethod:

        详情请参考 :func:`shelf.stack` 。

    .. py:method:: size
        :property:

    .. include:: put.rst
""",
    "mindspore/put.rst": """
.. py:method:: put(book, row=0)

    :param str book: 书名。
    :param row: 第几层，默认为 0。
""",
}
STACK, SHELF, MS_STACK, SIDE, MS_SHELF, PUT = PAGES


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name, text in {"shelf.py": CODE, **PAGES}.items():
        write(name, text)
    yield
    sys.modules.pop("shelf", None)


@pytest.fixture
def lint(capsys):
    def run(*arguments, status):
        code = main(["doclint", *arguments])
        out, err = capsys.readouterr()
        assert code == status, out + err
        return [line.replace("\\", "/") for line in out.splitlines()]

    return run


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def test_a_stale_name_is_found_and_the_entry_counts(lint):
    write("shelf.py", '__all__ = ["f"]\n\n\ndef f(x: int) -> None:\n    """Do it."""\n')
    page = (
        "f\n=\n\n.. py:function:: shelf.f(oldname)\n\n参数\n::::\n    - **oldname** (int) - 数。\n"
    )
    write("zh/f_cn.rst", page + "\nCOPY-FROM: shelf.f\n")
    assert lint("--package", "shelf", "--zh", "zh", status=1) == [
        "zh/f_cn.rst:4: shelf.f: the signature has oldname where the code has x",
        "zh/f_cn.rst:8: shelf.f: 参数 has oldname where the code has x",
        "2 problems in 1 page and 1 entry",
    ]


def test_right_pages_pass_and_what_was_not_compared_is_named(lint):
    assert lint("--package", "shelf", "--zh", "paddle", status=0) == [
        "0 problems in 2 pages and 4 entries"
    ]
    note, total = lint("--package", "shelf", "--zh", "mindspore", status=0)
    assert note.endswith("no single one: shelf.Shelf.join")
    assert total == "0 problems in 4 pages and 6 entries"


# The page, the text to replace and its replacement; text of the line to blame; the message's end.
FAULTS = [
    (STACK, "books, height=3", "books", "py:f", "the signature lacks height, which the code has"),
    (STACK, "height=3", "tall=3", "py:f", "the signature has tall where the code has height"),
    (STACK, "height=3", "height=4", "py:f", "gives height=4, but the code has height=3"),
    (STACK, "height=3", "height", "py:f", "gives height no default, but the code has height=3"),
    (STACK, "(books,", "(books=None,", "py:f", "gives books=None, but the code requires it"),
    (STACK, "height=3", "height: str = 3", "py:f", "height the type str, but the code has int"),
    (STACK, "*, gap=0.001,", "gap=0.001, *,", "py:f", "the code takes it by keyword only"),
    (STACK, 'height=3, side="left"', 'side="left", height=3', "py:f",
     "has the order side, height, but the code has height, side"),
    (STACK, "tag=None", "tag=None, tag=None", "py:f", "tag twice, but the code has it once"),
    (STACK, "tag=None", "tag=None, out=1", "py:f",
     "has out, but the code has books, height, side, gap, tag"),
    (STACK, "    - **books** (list|tuple) - 要摞的书。\n", "", "参数\n",
     "参数 lacks books, which the code has"),
    (STACK, "**height**", "**tall**", "tall", "参数 has tall where the code has height"),
    (STACK, "为 3。", "为 5。", "**height", "the default 5, but the code has height=3"),
    (STACK, "值为 3。", "：height = 5。", "**height", "the default 5, but the code has height=3"),
    (STACK, "默认 1e-3", "默认 1e-4", "**gap", "the default 1e-4, but the code has gap=0.001"),
    (STACK, "为 None，", "为“新”，", "- tag", 'the default "新", but the code has tag=None'),
    (STACK, "（int，", "（str，", "**height", "gives height the type str, but the code has int"),
    (STACK, "(list|tuple)", "(list，可选)", "**books",
     "marks books 可选, but the code requires it"),
    (STACK, "要摞的书。", "书。默认值：None。", "**books",
     "default None, but the code requires it"),
    (STACK, "shelf.stack(", "shelf.stak(", "py:f", "no stak in shelf; did you mean stack?"),
    (STACK, "stack(books", "stack((books", "py:f", "a bracket is not closed"),
    (STACK, "books, height", "books height", "py:f", "'books height=3' is not a parameter"),
    (STACK, "function:: shelf.stack", "function: shelf.stack", "py:f", "py:function:: name(x)'"),
    (STACK, ".. py:function:: shelf.stack", ". py:function:: shelf.stack", "py:f", "name(x)'"),
    (STACK, "py:function:: shelf.stack", "py:func:: shelf.stack", "py:f", "name(x)'"),
    (SHELF, "(width, depth=None)", "(width)", "py:c", "lacks depth, which the code has"),
    (SHELF, "(int|tuple)", "(str)", "**width", "has Union[int, tuple[int]] in its docstring"),
    (SHELF, "为 30", "为 40", "**depth", "the default 40, but the code has depth=None"),
    (SHELF, "shelf.Shelf(", "shelf.Rack(", "py:c", "the code has no Rack in shelf"),
    (SHELF, "row=0", "row=1", "put(", "put: the signature gives row=1, but the code has row=0"),
    (SHELF, "load(path)", "open(path)", "open(", "the code has no open in shelf.Shelf"),
    (SHELF, "    path (", "    file (", "file (", "load: 参数 has file where the code has path"),
    (SHELF, "参数：\n    path (str) - 文件。", "", "load(",
     "no 参数 section, but the code has path"),
    (MS_STACK, "gap=1e-3", "gap=1e-2", "py:f", "gives gap=1e-2, but the code has gap=0.001"),
    (MS_STACK, "``0.001``", "``0.1``", "**gap", "the default 0.1, but the code has gap=0.001"),
    (MS_STACK, "(`int`)", "(Union[int, str])", "**height", "Union[int, str], but the code has int"),
    (SIDE, "'left'", "'right'", "**side", "the default 'right', but the code has side='left'"),
    (MS_SHELF, "**width**、**depth**", "**depth**、**width**", "**depth",
     "参数 has the order depth, width, but the code has width, depth"),
    (MS_SHELF, "load(path)", "load(file)", "load(", "has file where the code has path"),
    (MS_SHELF, "put.rst", "gone.rst", "gone", "gone.rst does not exist; check the path"),
    (PUT, "str book", "int book", "int book", "gives book the type int, but the code has str"),
]  # fmt: skip


@pytest.mark.parametrize(("page", "old", "new", "blamed", "message"), FAULTS)
def test_a_fault_is_found_at_its_line(lint, page, old, new, blamed, message):
    assert PAGES[page].count(old) == 1
    write(page, text := PAGES[page].replace(old, new))
    line = text[: text.index(blamed)].count("\n") + 1
    printed = lint("--package", "shelf", "--zh", page.partition("/")[0], status=1)
    (problem,) = [each for each in printed if each.startswith(f"{page}:")]
    assert problem.startswith(f"{page}:{line}: ") and problem.endswith(message)


def test_pages_and_entries_can_be_named_alone(lint):
    write(STACK, PAGES[STACK].replace("height=3", "height=4"))
    assert lint("--package", "shelf", STACK, status=1)[1:] == ["1 problem in 1 page and 1 entry"]
    assert lint("--package", "shelf", "paddle", status=1)[-1].startswith("1 problem in 2 pages")
    lint("--package", "shelf", "--zh", "paddle", "shelf.Shelf.put", status=0)


def test_without_a_package_it_says_that_nothing_was_compared(lint):
    assert "Give --package" in lint("--zh", "mindspore", status=0)[0]


def test_a_missing_entry_counts_only_where_the_folder_covers_its_module(lint):
    Path(SHELF).unlink()
    assert (
        "shelf.Shelf has no Chinese entry"
        in lint("--package", "shelf", "--zh", "paddle", status=1)[0]
    )
    write("shelf.py", CODE + "def more(): ...\n__all__ += ['more']\n")
    del sys.modules["shelf"]
    lint("--package", "shelf", "--zh", "paddle", status=0)


def test_each_overload_is_held_to_its_own_signature(lint):
    page = ".. py:function:: shelf.stack(books)\n\n    参数：\n        - **books** - 书。\n\n"
    page += "    .. py:function:: shelf.stack(count)\n        :noindex:\n\n    参数：\n"
    write("zh/stack.rst", page + "        - **number** - 几本。\n")
    problem, note, _ = lint("--package", "shelf", "zh", status=1)
    assert problem == "zh/stack.rst:10: shelf.stack: 参数 has number where the signature has count"
    assert note.endswith("shelf.stack")


def test_a_function_that_hides_its_signature_is_held_to_the_nearest_in_its_docstring(lint):
    doc = "top(count=1) -> list\\n\\n.. function:: top(first, last)"
    write("shelf.py", f"def top(*args, **kwargs):\n    '{doc}'\n")
    write("zh/top.rst", ".. py:function:: shelf.top(first, end)\n\n    已弃用。\n")
    problem, _ = lint("--package", "shelf", "zh", status=1)
    assert problem.endswith("the signature has end where the code's docstring has last")


def test_a_class_of_the_package_is_no_number(lint):
    write(STACK, PAGES[STACK].replace("（int，", "（Shelf，"))
    problem, _ = lint("--package", "shelf", STACK, status=1)
    assert problem.endswith("gives height the type Shelf, but the code has int")


def test_a_file_that_includes_itself_is_refused(lint):
    write(SIDE, PAGES[SIDE] + "\n.. include:: side.rst\n")
    assert "includes itself" in lint("--package", "shelf", "mindspore", status=1)[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_the_way_a_page_is_saved_changes_no_finding(lint, encoding):
    text = PAGES[SHELF].replace("row=0", "row=1")
    write(page := "中文 页/书架.rst", text)
    clean = lint("--package", "shelf", page, status=1)[:-1]
    Path(page).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    printed = lint("--package", "shelf", page, status=1)[:-1]
    assert [line for line in printed if "is not UTF-8" not in line] == clean


@pytest.mark.parametrize(
    ("written", "annotation", "documented", "differs"),
    [
        ("string", "Literal['a', 'b'] | None", None, False),
        ("int", "Literal['a', 'b']", None, True),
        ("list of Tensor", "Sequence[paddle.Tensor]", None, False),
        ("Tensor", "Sequence[Tensor]", None, True),
        ("str 或者 Path", "int", None, False),  # an unknown word may mean anything
        ("int", None, "CSRTensor", True),
        ("Scalar", "int", None, False),
        ("int|list|tuple", "Size2", "list", False),
        ("str", "Size2", "int|list", True),
        ("int", "float", "int", False),
        ("float", "Optional[int]", "int", True),
        ("float", "float | Tensor", "float", False),
        ("float", "float | Tensor", "float|Tensor", True),
        ("int|float", "float", None, False),
    ],
)
def test_types(written, annotation, documented, differs):
    real = Parameter("x", annotation, None, None)
    assert bool(prose.type_in_conflict(written, real, documented)) == differs


@pytest.mark.parametrize(
    ("text", "value", "differs"),
    [
        ("默认值为-1.", 1, True),
        ("缺省值是 True,表示保留", False, True),
        ("Default: (1, 2)", [1, 2], False),
        ("默认值为 :math:`0.5`。", 0.1, True),
        ("默认为 [1, 1]。", 1, False),
        ("默认值为 0.333。", 1 / 3, False),
        ("默认值为 0.99。", 0.999, True),
        ("默认为 ``mean``,", "mean", False),
        ("默认为 ``sum``,", "mean", True),
        ("默认值为 kernel_size。", 2, False),
        ("默认为 2 倍的宽度。", 4, False),
        ("默认使用最后一维。", -1, False),
    ],
)
def test_defaults(text, value, differs):
    real = Parameter("x", None, repr(value), value)
    assert any(prose.default_differs(claim.text, real) for claim in prose.claims(text)) == differs


def test_a_default_that_is_a_member_is_compared_by_its_name():
    real = Parameter("op", None, "ReduceOp.SUM", object())
    assert prose.default_differs("paddle.ReduceOp.MAX", real)
    assert not prose.default_differs("paddle.ReduceOp.SUM", real)
    assert not prose.default_differs("Other.MAX", real)


def test_a_type_that_the_text_names_is_not_lacking():
    real = Parameter("axis", "Tensor | int", None, None)
    assert prose.type_in_conflict("Tensor", real, "Tensor|int")
    assert not prose.type_in_conflict("Tensor", real, "Tensor|int", text="也可以是 int。")
