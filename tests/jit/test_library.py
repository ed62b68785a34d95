"""Caches, logging and the other parts of Python's library that models use."""

import copyreg
import logging
import types

import pytest

import minigrad as mg
from tests.jit.programs import FILE, compare, run, split

STEADY = split("""
## lru_cache
@functools.lru_cache
def scale(n): return 1 / math.sqrt(n)
f = lambda x: x * scale(4)
change = lambda i: scale(i + 5)
## a cached mask
@functools.cache
def mask(n): return np.triu(np.ones([n, n], "float32"))
f = lambda x: x * mg.to_tensor(mask(2))
## logging
import logging
log = logging.Logger("model")
log.addHandler(logging.StreamHandler(io.StringIO()))
def f(x):
    log.warning("shape %s", x.shape)
    logging.getLogger("model").debug("values %s", x)
    return x * 2
## copies and text
import re
config, data = N(t=2), dataclasses.make_dataclass("Data", ["t"])(1)
def f(x):
    n = copy.deepcopy(config).t + len(repr(data)) + json.loads("1") + len(os.path.join("a", "b"))
    return x * n * len(re.split("a pattern of its own", "a"))
## a signature and a new namedtuple
f = lambda x: x * collections.namedtuple("P", "n")(len(inspect.signature(f).parameters)).n
## a lock
lock = threading.Lock()
def f(x):
    with lock: return x * 2
## generators that are seeded inside
f = lambda x: x * np.random.default_rng(0).random() * random.Random(1).random()
""")

FILLED = split("""
## cached_property
class Net(nn.Layer):
    @functools.cached_property
    def gain(self): return 2
    def forward(self, x): return x * self.gain
f = Net()
## a flag that is absent at first
c = Box()
def f(x):
    gain = 2 if hasattr(c, "warm") else 0
    c.warm = True
    return x * gain
## a size that is noted down
c = N(n=None)
def f(x):
    c.n = x.shape[0]
    return x * c.n
## singledispatch
twice = functools.singledispatch(lambda x: x * 2)
f = lambda x: twice(x)
""")

# In each of these the result is 1, 2, 3, 4, 5.
RETRACED = split("""
## a cache that is cleared
T, gain = 1, functools.cache(lambda: T)
f = lambda x: x * gain()
def change(i): globals().update(T=i + 2), gain.cache_clear(), gain()
## a result that is pushed out
T, gain = 1, functools.lru_cache(1)(lambda n: T)
f = lambda x: x * gain(0)
def change(i): globals().update(T=i + 2), gain(1), gain(0)
## a cached result that changes
config = functools.lru_cache(lambda: N(t=1))
f = lambda x: x * config().t
def change(i): config().t += 1
## a logger's level
import logging
log = logging.Logger("model", 1)
f = lambda x: x * log.getEffectiveLevel()
change = lambda i: log.setLevel(i + 2)
""")

BROKEN = split("""
## a counter in a cache
config = functools.cache(lambda: N(n=0))
def f(x):
    config().n += 1
    return x * config().n
## a cache's statistics
one = functools.cache(lambda: 1)
f = lambda x: x * one() * one.cache_info().hits
## a dict that never stops filling
seen = {}
def f(x):
    seen[len(seen)] = 0
    return x * len(seen)
## asking a lock
lock = threading.Lock()
f = lambda x: x * lock.locked()
change = lambda i: lock.acquire(False)
""")


@pytest.mark.parametrize("name", STEADY | FILLED)
def test_one_program_and_no_warning(name):
    static = compare((STEADY | FILLED)[name])
    assert (static.warnings, static.traces) == ([], 1)


@pytest.mark.parametrize("name", RETRACED)
def test_a_change_gives_a_new_trace(name):
    static = compare(RETRACED[name])
    assert (static.values, static.warnings) == ([[1], [2], [3], [4], [5]], [])


@pytest.mark.parametrize("name", BROKEN)
def test_what_no_guard_can_check_is_a_graph_break(name):
    warnings = compare(BROKEN[name]).warnings
    assert warnings and all(warning.startswith(FILE) for warning in warnings)


def test_logging_values_is_a_graph_break(caplog):
    with caplog.at_level(logging.INFO):
        static = run("f = lambda x: log.info('%s', x) or x", True, log=logging.getLogger("model"))
    assert len(static.warnings) == 1 and len(caplog.records) == 5


def test_a_comprehension_may_borrow_the_name_of_a_cell():
    def function(x):
        layer = holder
        scale = lambda: layer.factor  # noqa: E731
        return x * scale() * sum([layer.factor for layer in layers])

    holder, layers = types.SimpleNamespace(factor=2), [types.SimpleNamespace(factor=3)]
    static, x = mg.jit.to_static(function), mg.ones([1])
    for changed in (holder, holder, layers[0], holder):
        assert static(x).item() == function(x).item()
        changed.factor += 1


def test_copying_is_traced_whatever_other_libraries_have_registered(monkeypatch):
    monkeypatch.setitem(copyreg.dispatch_table, type("Foreign", (), {}), open)
    static = compare(STEADY["copies and text"])
    assert (static.warnings, static.traces) == ([], 1)
