"""Generated Python that reads and changes outside state gives the same under to_static."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.jit.programs import compare

# Ways to keep a number inside `@`: how to make that, and the place where the number then is.
HOLDERS = [
    ("N(t={})", "@.t"),
    ("Slotted({})", "@.t"),
    ("Hidden({})", "@.t"),
    ("Forwarding({})", "@.t"),
    ("type('Sub', (type('Base', (), dict(t={})),), {{}})", "@.t"),
    ("type('C', (), dict(t={}))()", "@.t"),
    ("holding(types.ModuleType('m'), {})", "@.t"),
    ("holding(nn.Tanh(), {})", "@.t"),
    ("holding(Box(), {})", "@.t"),
    ("N(t={})", "vars(@)['t']"),
    ("dict(k={})", "@['k']"),
    ("{{(1, 2): {}}}", "@[1, 2]"),
    ("collections.defaultdict(int, k={})", "@['k']"),
    ("collections.UserDict(k={})", "@['k']"),
    ("[0, {}]", "@[-1]"),
    ("collections.deque([{}])", "@[0]"),
]
UNGUARDED = ("holding(threading.local(), {})", "@.t")

# Ways to get at the outermost holder, which is the global `root`, from inside f.
ROOTS = [
    "root",
    "globals()['root']",
    "closure()",
    "default()",
    "(lambda: root)()",
    "[root for _ in 'a'][0]",
    "(root if x.ndim else None)",
    "alias",
    "functools.partial(same, root)()",
]

# Ways to read and to change a place that is written as `owner.t`, besides the plain ones.
ATTRIBUTE_READS = [
    "getattr({}, 't')",
    "getattr({}, 'T'.lower(), 0)",
    "operator.attrgetter('t')({})",
    "same({}).t",
]
USES = ["x * {}", "x + ({} > 2)", "x * len(range({}))", "x * sum(y for y in [{}])", "times(x, {})"]
CHANGES = ["{0} += 1", "{0} = 3", "{0} = {0} % 2 + 1"]

PRELUDE = """
@dataclasses.dataclass(slots=True)
class Slotted: t: object
class Hidden:
    def __init__(self, t): self._t = t
    t = property(lambda self: self._t, lambda self, t: setattr(self, "_t", t))
class Forwarding:
    def __init__(self, t): vars(self)["items"] = {"t": t}
    def __getattr__(self, name): return self.items[name]
    def __setattr__(self, name, value): self.items[name] = value
def holding(owner, t):
    owner.t = t
    return owner
def same(thing): return thing
def times(x, n): return x if n < 1 else times(x, n - 1) + x
"""


@st.composite
def programs(draw):
    """Give a program's source, and whether to_static has any reason to give up on it."""
    holders = draw(st.lists(st.sampled_from(HOLDERS), min_size=1, max_size=5))
    trouble = draw(st.sampled_from([None, None, None, "change", "unguarded"]))
    if trouble == "unguarded":
        holders.insert(draw(st.integers(0, len(holders))), UNGUARDED)
    made = "1"
    for make, _ in reversed(holders):
        made = make.format(made)

    def place(start, reading):
        for _, step in holders:
            if reading and step == "@.t" and draw(st.booleans()):
                start = draw(st.sampled_from(ATTRIBUTE_READS)).format(start)
            else:
                start = step.replace("@", start)
        return start

    root = st.sampled_from(ROOTS)
    body = [f"y = {draw(st.sampled_from(USES)).format(place(draw(root), True))}"]
    if trouble == "change":
        change = draw(st.sampled_from(CHANGES)).format(place(draw(root), False))
        body.insert(draw(st.integers(0, 1)), change)
    outside = draw(st.sampled_from(CHANGES)).format(place("root", False))
    lines = [
        f"root = {made}",
        "closure = (lambda kept: lambda: kept)(root)",
        "def default(kept=root): return kept",
        "def f(x):",
        *(f"    {line}" for line in ["alias = root" * ("alias" in str(body)), *body, "return y"]),
        "def change(i):",
        f"    if i in {draw(st.sets(st.integers(0, 3), min_size=1))}: {outside}",
    ]
    return PRELUDE + "\n".join(lines), trouble


def test_static_equals_eager_and_warns_only_with_reason():
    outcomes = []

    @settings(max_examples=150)
    @given(programs())
    def check(program):
        source, trouble = program
        static = compare(source)
        assert len(static.warnings) == (trouble is not None)
        outcomes.append("warned" if static.warnings else min(static.traces, 2))

    check()
    assert outcomes.count(2) > 30 and outcomes.count("warned") > 15
