"""Tell what failed and where, for a person and as JUnit XML."""

import difflib
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from minigrad.doctools.parse.blocks import Place, Problem, shown
from minigrad.doctools.parse.statements import Statement
from minigrad.doctools.run.interpreter import Outcome
from minigrad.doctools.run.pool import Result

_LONGEST = 60  # lines of a diff or a traceback
_WIDEST = 500  # characters in one of those lines


def describe(result: Result) -> str:
    """Return the failures of one example, each under the place where it is written."""
    return "\n\n".join(text for _, text in _failures(result))


def summary(results: Sequence[Result], problems: Sequence[Problem]) -> str:
    """Return every problem and failure, the reasons for skipping, and the counts."""
    # An example that fails in the same way on several pages is shown once.
    pages: dict[tuple[Place, str], list[Place]] = {}
    for result in results:
        for failure in _failures(result, with_page=False):
            pages.setdefault(failure, []).extend(filter(None, [result.example.pulled_in_at]))
    entries = [(problem.place, str(problem)) for problem in problems]
    entries += [(place, _with_pages(text, at)) for (place, text), at in pages.items()]
    reasons = Counter(result.skipped for result in results if result.skipped)
    failed = sum(result.failed for result in results)
    passed = len(results) - failed - reasons.total()
    lines = [text + "\n" for _, text in sorted(entries, key=_file_and_line)]
    lines += filter(None, [hint([passes_under(result) for result in results], "--dialect")])
    lines += [f"{count} skipped: {reason}" for reason, count in reasons.most_common()]
    lines.append(f"{passed} passed, {failed + len(problems)} failed, {reasons.total()} skipped")
    return "\n".join(lines)


def passes_under(result: Result) -> list[str]:
    """Return the dialects whose rules accept all that failed in an example, the likeliest first."""
    accepted = [outcome.passes_under for outcome in result.outcomes if outcome.failed]
    order = ["sphinx", "numpy", "paddle"]  # from the strictest
    if "paddle" in result.example.block.text:
        order.insert(0, order.pop())
    return [name for name in order if accepted and all(name in each for each in accepted)]


def hint(dialects: Sequence[Sequence[str]], option: str) -> str | None:
    """Given `passes_under` for each example, name the dialect that would mend the most."""
    counts = Counter(name for names in dialects for name in names)
    if not counts:
        return None
    [(name, count)] = counts.most_common(1)
    return (
        f"{count} of the failures would pass under {option} {name}; "
        "use it if the documents were written for that checker"
    )


def junit(results: Sequence[Result], problems: Sequence[Problem]) -> bytes:
    """Return one test case for each example and each problem."""
    cases = [(problem.place, "failure", str(problem), 0.0) for problem in problems]
    for result in results:
        verdict = "failure" if result.failed else "skipped" if result.skipped else ""
        text = result.skipped or describe(result)
        cases.append((result.example.place, verdict, text, result.seconds))
    counts = Counter(verdict for _, verdict, *_ in cases)
    root = ElementTree.Element("testsuites")
    suite = _element(root, "testsuite", name="minigrad doctest", tests=len(cases), errors=0)
    suite.attrib |= {"failures": str(counts["failure"]), "skipped": str(counts["skipped"])}
    suite.set("time", f"{sum(seconds for *_, seconds in cases):.6f}")
    for place, verdict, text, seconds in sorted(cases, key=_file_and_line):
        file = shown(place.path)
        case = _element(suite, "testcase", classname=file, name=place, file=file, line=place.line)
        case.set("time", f"{seconds:.6f}")
        if verdict:
            _element(case, verdict, message=text.partition("\n")[0]).text = _printable(text)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _file_and_line(entry: tuple[Place, *tuple[object, ...]]) -> tuple[str, int]:
    return str(entry[0].path), entry[0].line


def _element(parent: ElementTree.Element, tag: str, **values: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {k: _printable(str(v)) for k, v in values.items()})


def _printable(text: str) -> str:
    """Spell out the characters that XML forbids and that a terminal would obey."""
    forbidden = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"
    return re.sub(forbidden, lambda found: ascii(found[0])[1:-1], text)


def _with_pages(text: str, pages: Sequence[Place]) -> str:
    headline, _, rest = text.partition("\n")
    return "\n".join([headline, *(f"  pulled in by COPY-FROM at {page}" for page in pages), rest])


def _failures(result: Result, with_page: bool = True) -> Iterator[tuple[Place, str]]:
    block, page, previous = result.example.block, result.example.pulled_in_at, None
    lines = block.text.split("\n")
    for statement, outcome in zip(result.example.statements, result.outcomes, strict=True):
        if outcome.failed and outcome is not previous:  # one failed import stands for every step
            at = statement.start + outcome.offset
            if outcome.kind == "differs" and not statement.echoes and not block.output:
                at += statement.source.rstrip().count("\n")  # the output follows the last line
            source = range(statement.start, statement.start + statement.source.count("\n") + 1)
            code = [f"{block.place_of(i).line:6} | {lines[i]}" for i in source if abs(i - at) < 5]
            headline, details = _explain(statement, outcome)
            if len(details) > _LONGEST:
                details[_LONGEST - 10 : -10] = [f"[{len(details) - _LONGEST} more lines]"]
            body = textwrap.indent("\n".join(line[:_WIDEST] for line in details), "    ")
            text = _printable(
                "\n".join([f"{block.place_of(at)}: {headline}", *code, body]).rstrip()
            )
            yield block.place_of(at), _with_pages(text, [page] if page and with_page else [])
        previous = outcome


def _explain(statement: Statement, outcome: Outcome) -> tuple[str, list[str]]:
    want = (statement.want or "").replace("<BLANKLINE>", "").splitlines()
    if outcome.kind == "differs":
        diff = difflib.unified_diff(want, outcome.detail.rstrip().splitlines(), lineterm="")
        lines = [f"{line[0]} {line[1:]}" for line in list(diff)[3:]]
        marked = ["..." if line.startswith("@") else line for line in lines]
        return "the output differs (- expected, + got)", marked
    headline, *details = outcome.detail.split("\n")
    if want and want[0].startswith("Traceback"):
        details = [f"- {line}" for line in want] + [f"+ {line}" for line in details]
    return headline, details
