"""What students and teachers are told, in both languages."""

import re
from collections.abc import Sequence

from minigrad.classroom.exercise import Exercise, in_language
from minigrad.classroom.marking import Base, Verdict
from minigrad.classroom.trial import Note
from minigrad.classroom.values import show

REASONS = {
    "passed": ("passed", "通过"),
    "unstarted": ("not written yet", "还没有写"),
    "missing": ("the file is missing", "缺少文件"),
    "undefined": (
        "no answer was found that defines {} as the stub does",
        "没有找到按代码框架定义了 {} 的答案",
    ),
    "unreadable": ("the file {}", "无法读取文件（{}）"),
    "online": (
        "only online text was handed in, and no file of answers",
        "只提交了在线文本，没有答案文件",
    ),
    "notebook": (
        "{} is no valid notebook; save it again from Jupyter",
        "{} 不是有效的笔记本，请在 Jupyter 里重新保存",
    ),
    "format": (
        "{} is an archive of a kind that cannot be opened; use an ordinary zip file",
        "无法打开 {} 这种压缩格式，请改用普通的 zip 文件",
    ),
    "damaged": ("{} is damaged, or is not a zip file", "{} 已损坏，或者不是 zip 文件"),
    "encrypted": ("{} is encrypted with a password", "{} 设有密码，无法打开"),
    "locked": ("{} cannot be read; see its permissions", "无法读取 {}，请检查它的权限"),
    "outside": ("{} points outside its folder", "{} 指向了所在文件夹之外"),
    "large": (
        "{} is too large: the limit is 256 MiB unpacked, and 10,000 files",
        "{} 太大：解压后最多 256 MiB、10,000 个文件",
    ),
    "deep": (
        "{} is nested too deep: the limit is 3 zip files, and 6 folders in each",
        "{} 嵌套太深：最多 3 层压缩包，每层之内最多 6 层文件夹",
    ),
    "ambiguous": ("there are different copies: {}", "有几份内容不同的文件：{}"),
    "syntax": ("syntax error: {}", "语法错误：{}"),
    "error": ("it raised {}", "运行出错：{}"),
    "exit": ("it called exit()", "代码调用了 exit()"),
    "crash": ("it brought Python to a halt", "代码使 Python 意外退出"),
    "time": ("it ran for over {} s; is there an endless loop?", "运行超过 {} 秒，是不是有死循环？"),
    "memory": ("it used too much memory", "占用的内存超出上限"),
    "forbidden": ("it uses {}, which this exercise rules out", "用到了 {}，本题不允许使用"),
    "needs": ("it needs {}, which is not installed", "本题需要 {}，但尚未安装"),
    "parts": ("{} of {} parts passed", "共 {1} 项，通过 {0} 项"),
    "blocked": (
        "it builds on {0}, and this hand-out has no solution to take its place. Finish {0} first, "
        "in the same folder, and check again",
        "本题建立在 {0} 之上，而发下来的材料里没有可以顶替它的参考答案。"
        "请先在同一个文件夹里完成 {0}，再来检查",
    ),
    "steps": ("it gave more or fewer results than expected", "得到的结果个数与预期不符"),
    "type": ("wrong type: {}", "类型不对：{}"),
    "length": ("wrong length or keys: {}", "长度或键不对：{}"),
    "shape": ("wrong shape: {}", "形状不对：{}"),
    "dtype": ("wrong dtype: {}", "数据类型不对：{}"),
    "value": ("wrong value: {}", "数值不对：{}"),
}
WORDS = {
    "line": (" (line {})", "（第 {} 行）"),
    "cell": (" (cell {}, line {})", "（第 {} 个单元格，第 {} 行）"),
    "afterwards": ("{1} after {0}", "调用 {0} 之后的 {1}"),
    "input": ("input    ", "输入  "),
    "expected": ("expected ", "应为  "),
    "actual": ("actual   ", "实为  "),
    "hint": ("hint     ", "提示  "),
    "base": ("built on ", "基于  "),
    "own": ("your {}", "你的 {}"),
    "ours": ("our {}, in place of yours", "参考答案的 {}（代替你的版本）"),
    "failing": (
        "your {}, which does not pass yet; mend it first, since it may spoil this one",
        "你的 {}；它还没有通过，可能连累本题，请先把它改对",
    ),
    "points": (" With the parts, that is {} of {} points.", "算上部分得分，共 {} 分（满分 {}）。"),
    "printed": ("printed  ", "打印  "),
    "picture": ("picture  ", "图示  "),
    "wrong element": (
        "{}{} is wrong. Its last write is red.",
        "{}{} 不对，红色是对它的最后一次写。",
    ),
    "unwritten": ("{}{} is wrong, and no thread wrote it.", "{}{} 不对，没有线程写过它。"),
    "last launch": ("This is the last of {} launches.", "这是 {} 次启动中的最后一次。"),
    "part": (
        "Blocks: {}. Threads in each: {}. The counts are for all that ran. The rows show block {}, "
        "thread {}.",
        "共 {} 个线程块，每块 {} 个线程。计数包含运行过的全部线程；各行画的是线程块 {} 的线程 {}。",
    ),
    "legend": (
        "A row is one thread's accesses, in order: [i] read, →[i] written, ⇒[i] atomic, +n left "
        "out. Later steps go from barrier to barrier.",
        "每行是一个线程依次访问的元素：[i] 读，→[i] 写，⇒[i] 原子操作，+n 是略去的次数。"
        "后面各步按屏障分段。",
    ),
    "full width": (
        "This sign is full-width, or came with pasted text. Type it again, on an English keyboard.",
        "代码里混进了全角符号，或粘贴带来的特殊空格。请把输入法切换到英文，再重新输入。",
    ),
    "progress": ("{} of {} passed.", "共 {1} 题，已通过 {0} 题。"),
    "waiting": ("Not started: {}. The next is {}.", "还有 {} 题没有开始，下一题是 {}。"),
    "repeat": ("To get the same inputs again, add --seed {}.", "加上 --seed {} 可以重现这组输入。"),
    "samples": (
        "These were sample inputs. Your teacher will mark with new ones.",
        "以上用的是样例输入；老师评分时会换用新的输入。",
    ),
    "how": ("To check your work, run: minigrad check {}", "检查答案：minigrad check {}"),
    "written": ("Exercises written to {1}: {0}.", "已把 {} 道练习写入 {}。"),
    "sample copied": (
        "Files copied: {}. The set is in {}, and the class's answers in {}.",
        "已复制 {} 个文件。题目在 {} 里，全班的答案在 {} 里。",
    ),
    "kept": ("Already there, and left as they were: {}.", "已有的 {} 个文件保持原样。"),
    "no sandbox": (
        "The students' code runs with your rights. This is no security sandbox.",
        "学生的代码将以你的权限运行，这里没有安全沙箱。",
    ),
    "left out": (
        "Left out, since they need numba and it is not installed: {}",
        "这些练习需要 numba，但尚未安装，已略去：{}",
    ),
    "loose": ("In no student's folder, so not marked: {}", "不在任何学生的文件夹里，未评分：{}"),
    "graded": (
        "Students marked: {}. Mean: {:.1f} of {}. Wrote {}; --seed {} gives the same marks again.",
        "已评 {} 名学生，平均 {:.1f} 分（满分 {}），成绩写入 {}。加上 --seed {} 可以重现。",
    ),
    "look missing": ("No answers were found for these: {}", "没有找到这些学生的任何答案：{}"),
    "other set": (
        "If they answer your own set, give --from; for the project, give --project.",
        "如果他们做的是你自己出的题，请加上 --from；如果是课程项目，请加上 --project。",
    ),
    "look unopened": ("Not read, from {}: {}", "{} 有未能评阅的内容：{}"),
    "reports": ("Wrote a report for each student to {}.", "每名学生的评语已写入 {}。"),
    "was late": ("Handed in late.", "迟交。"),
    "marked with": ("The inputs came from --seed {}.", "评分所用的输入由 --seed {} 生成。"),
    "look ambiguous": (
        "These have different copies of an answer; keep one, and mark again: {}",
        "这些学生的同一道题有几份不同的答案，请只留一份后重新评分：{}",
    ),
    "whole class": (
        "If {} holds the whole class, give that folder instead.",
        "如果 {} 里装的是全班的作业，请改为指定这个文件夹。",
    ),
    "chapter": ("Chapter {}", "第 {} 章"),
    "student": ("student", "学生"),
    "id": ("id", "编号"),
    "late": ("late", "迟交"),
    "total": ("total", "总分"),
    "reasons": ("reasons", "未通过的原因"),
    "Exercise": ("Exercise {}: {}", "练习 {}：{}"),
    "difficulty": ("Difficulty {} of 3", "难度 {}/3"),
    "minutes": ("Estimated time: {} min", "预计用时 {} 分钟"),
    "Stage": ("Stage {}: {}", "第 {} 阶段：{}"),
    "Hints": ("Hints", "提示"),
    "Hint": ("Hint {}", "提示 {}"),
    "Solution": ("Solution", "参考答案"),
    "invitation": (
        "The exercises below check themselves. Edit the code and run it, or take them all to your "
        "own editor with `minigrad exercises DIR`.",
        "下面的练习可以自动检查：改好代码，点“运行”即可。"
        "想用自己的编辑器，就用 `minigrad exercises DIR --lang zh` 把它们全部取出来。",
    ),
}

# Each of these is in GBK, in which some editors and consoles still work.
_SIGNS = {"partial": "d", "sum": "Σ", "pm": "±", "times": "×", "cdot": "·", "odot": "⊙", "top": "T"}
_SIGNS |= {"dots": "...", "le": "≤", "ge": "≥", "lambda": "λ", "eta": "η", "sigma": "σ"}
_SIGNS |= {"alpha": "α", "beta": "β", "epsilon": "ε", "pi": "π", "infty": "∞"}
_SIGNS |= {name: name for name in ("log", "exp", "max", "min", "tanh", "sin", "cos")}


def say(key: str, language: str, *details: object) -> str:
    """Fill in one message."""
    return (REASONS | WORDS)[key][language == "zh"].format(*details)


def quoted(path: object) -> str:
    """A path as one word of a command, in the quotes that every shell knows."""
    return f'"{path}"' if re.search(r"[ ()&;']", str(path)) else str(path)


def effort(exercise: Exercise, language: str) -> str:
    """Say how hard and how long an exercise is, as far as its author has."""
    stated = {"difficulty": exercise.difficulty, "minutes": exercise.minutes}
    return " · ".join(say(key, language, value) for key, value in stated.items() if value)


def without_roles(text: str, language: str) -> str:
    """Spell out the links to chapters, for where there is no book to link to."""
    return re.sub(r"\{chapter\}`(\d+)`", lambda link: say("chapter", language, link[1]), text)


def for_terminal(text: str, language: str) -> str:
    """Also spell out simple formulas. One that needs more than a row of signs stays TeX."""

    def plain(formula: re.Match[str]) -> str:
        tex = re.sub(r"\\(partial|pm) ", lambda word: _SIGNS[word[1]], formula[2] or "")
        spelt = re.sub(r"\\([a-z]+)", lambda word: _SIGNS.get(word[1], word[0]), tex)
        if not spelt or "\\" in spelt:
            return formula[0]
        return spelt.replace("{", "(").replace("}", ")")

    # Code is matched first, and so left alone. "$5 or $6" is no formula.
    return re.sub(r"`[^`]*`|(\$\$?)(\S[^$]*?)(?<! )\1", plain, without_roles(text, language))


def reason(verdict: Verdict, language: str) -> str:
    """Say in a line how an answer did."""
    if verdict.reason == "parts":
        passed = sum(part.passed for part in verdict.parts.values())
        return say("parts", language, passed, len(verdict.parts))
    note = verdict.actual
    named = verdict.expected or note  # the solution's names are those of the exercise's text
    detail = named.label if named else ""
    if verdict.expected and "); " in detail:
        detail = say("afterwards", language, *detail.rsplit("; ", 1))
    line = say("line", language, note.line) if note and note.line else ""
    if note and verdict.cell:
        line = say("cell", language, verdict.cell, note.line)
    return say(verdict.reason, language, detail) + line


def points(score: float) -> float:
    """Round a mark for a gradebook, in which a whole one has no decimal point."""
    rounded = round(float(score), 3)
    return int(rounded) if rounded.is_integer() else rounded


def progress(verdicts: Sequence[Verdict], count: int, language: str) -> str:
    """Say how many of ``count`` exercises pass, and what the parts of the others add."""
    passed, total = sum(each.passed for each in verdicts), sum(each.score for each in verdicts)
    partial = say("points", language, points(total), count) * (total > passed)
    return say("progress", language, passed, count) + partial


def _indented(text: str) -> str:
    return "     " + text.replace("\n", "\n     ")


def fault(note: Note, language: str) -> str:
    """Say in a line why a file gave no answer."""
    return say(note.fault or "", language, note.label)


def has_full_width_sign(syntax_error: str) -> bool:
    """Whether Python's message is about a sign that a Chinese keyboard or pasted text brings."""
    return bool(re.search(r"character .*U\+(FF|30|20|00A0)", syntax_error))


def report(exercise: Exercise, verdict: Verdict, language: str) -> str:
    """Say how an answer did and, if it is wrong, all that may help to mend it."""
    return _report(
        f"{exercise.name}  {in_language(exercise.title, language)}", exercise, verdict, language, {}
    )


def _report(title: str, exercise: Exercise, verdict: Verdict, language: str, told: Base) -> str:
    """Report on an answer, or on one part. ``told`` are the earlier stages last named."""
    mark = "[ok]" if verdict.passed else "[  ]" if verdict.reason == "unstarted" else "[!!]"
    lines = [f"{mark} {title}"]
    if verdict.passed:
        lines[0] += f"  ({say('passed', language)})" * (title not in exercise.parts)
    else:
        lines.append(_indented(reason(verdict, language)))
    if verdict.base != told:
        for name, stage in verdict.base.items():
            lines.append(_indented(say("base", language) + say(stage.whose, language, name)))
    for name, part in verdict.parts.items():
        lines.append(_indented(_report(name, exercise, part, language, verdict.base)))
    if verdict.passed:
        return "\n".join(lines)
    rows = {}
    if verdict.actual:
        inputs = verdict.actual.inputs.items()
        rows["input"] = "\n".join(f"{name} = {show(value)}" for name, value in inputs)
        if verdict.expected:
            rows |= {"expected": show(verdict.expected.value), "actual": show(verdict.actual.value)}
    rows["printed"] = verdict.printed.strip("\n")
    if verdict.hint in exercise.hints:
        rows["hint"] = for_terminal(in_language(exercise.hints[verdict.hint], language), language)
    elif verdict.actual and has_full_width_sign(verdict.actual.label):
        rows["hint"] = say("full width", language)
    indent = "\n" + " " * (11 if language == "zh" else 14)
    for key, text in rows.items():
        if text:
            lines.append("     " + say(key, language) + text.replace("\n", indent))
    return "\n".join(lines)
