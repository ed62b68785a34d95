"""What a function reads from outside gives a new trace, or a graph break that names the line."""

import re
import sys

import pytest

from tests.jit.programs import FILE, compare, split

# In each of these the result is 1, 2, 3, 4, 5.
RETRACED = split("""
## a nested config
c = N(model=N(decoder=N(attention=N(softmax=N(t=1.0)))))
f = lambda x: x * c.model.decoder.attention.softmax.t
def change(i): c.model.decoder.attention.softmax.t += 1
## a long linked list
head = last = N(t=1, next=None)
for _ in range(2000): head = N(next=head)
def f(x):
    node = head
    while node.next: node = node.next
    return x * node.t
def change(i): last.t += 1
## forty helpers deep
T = 1
def f0(x): return x * T
for k in range(40): exec(f"def f{k + 1}(x): return f{k}(x)")
f = f40
def change(i): globals().update(T=i + 2)
## a global read in __init__
T = 1
class S:
    def __init__(self, x): self.v = x * T
def f(x): return S(x).v
def change(i): globals().update(T=i + 2)
## an import inside the function
module = sys.modules["some_settings"] = types.ModuleType("some_settings")
module.T = 1
def f(x):
    import some_settings
    return x * some_settings.T
def change(i): module.T += 1
## from import
module = sys.modules["some_settings"] = types.ModuleType("some_settings")
module.T = 1
def f(x):
    from some_settings import T
    return x * T
def change(i): module.T += 1
## a class attribute set on a subclass
class Base(nn.Layer):
    t = 1
    def forward(self, x): return x * self.t
class Net(Base): pass
f = Net()
def change(i): Net.t = i + 2
## an instance attribute that comes to hide the class's
class C: t = 1
c = C()
f = lambda x: x * c.t
def change(i): c.t = i + 2
## an inherited slot
Base = dataclasses.make_dataclass("Base", [("t", float, 1.0)], slots=True)
c = dataclasses.make_dataclass("C", [("u", float, 1.0)], bases=(Base,), slots=True)()
f = lambda x: x * c.t
def change(i): c.t += 1
## a dataset's tensors
d = mg.io.TensorDataset([mg.ones([3, 1])])
f = lambda x: x * d[0][0]
def change(i): d.tensors = [d.tensors[0] + 1]
## getattr with a default
c = Box()
f = lambda x: x * getattr(c, "t", 1)
def change(i): c.t = i + 2
## getattr with a computed name
c = N(t0=1)
f = lambda x: x * getattr(c, f"t{x.ndim - 1}")
def change(i): c.t0 += 1
## getattr passed to map
c = N(t=1)
f = lambda x: x * sum(map(getattr, [c], ["t"]))
def change(i): c.t += 1
## attrgetter
c, get = N(a=N(t=1)), operator.attrgetter("a.t")
f = lambda x: x * get(c)
def change(i): c.a.t += 1
## hasattr
c = Box()
f = lambda x: x * (1 + sum(hasattr(c, name) for name in "abcd"))
def change(i): setattr(c, "abcde"[i], 0)
## globals()
f = lambda x: x * globals().get("T", 1)
def change(i): globals()["T"] = i + 2
## vars
c = N(t=1)
f = lambda x: x * sum(vars(c).values())
def change(i): setattr(c, f"u{i}", 1)
## a global that comes to hide a builtin
f = lambda x: x * abs(1)
def change(i): globals()["abs"] = lambda _: i + 2
## dict.get
d = {}
f = lambda x: x * d.get("t", 1)
def change(i): d["t"] = i + 2
## the order of a dict
d = collections.OrderedDict.fromkeys([1, 2, 3, 4, 5])
f = lambda x: x * next(iter(d))
def change(i): d.move_to_end(i + 1)
## a dict with attributes
class Config(dict): __getattr__ = dict.__getitem__
c = Config(t=1)
f = lambda x: x * c.t
def change(i): c["t"] += 1
## a ChainMap
d = {"t": 1}
c = collections.ChainMap({}, d)
f = lambda x: x * c["t"]
def change(i): d["t"] += 1
## a property
class C:
    hidden = 1
    @property
    def t(self): return self.hidden
c = C()
f = lambda x: x * c.t
def change(i): c.hidden += 1
## __getattr__
d = {"t": 1}
class C:
    def __getattr__(self, name): return d[name]
c = C()
f = lambda x: x * c.t
def change(i): d["t"] += 1
## an operator
class C:
    t = 1
    def __mul__(self, x): return x * self.t
c = C()
f = lambda x: c * x
def change(i): c.t += 1
## super
class A(nn.Layer):
    def forward(self, x): return x
class B(A):
    def forward(self, x): return super().forward(x)
f = B()
def change(i): A.forward = lambda self, x: x * (i + 2)
## a closure
def make():
    t = 1
    def change(i):
        nonlocal t
        t += 1
    return lambda x: x * sum(t for _ in "a"), change
f, change = make()
## a mutable default
def f(x, box=[1]): return x * box[0]
def change(i): f.__defaults__[0][0] += 1
## a partial under no_grad
c = N(t=1)
f = functools.partial(mg.no_grad()(lambda c, x: x * c.t), c)
def change(i): c.t += 1
## a context manager
c = N(t=1)
@contextlib.contextmanager
def scale(): yield c.t
def f(x):
    with scale() as t: return x * t
def change(i): c.t += 1
## match
c = N(t=1)
def f(x):
    match c:
        case N(t=t): return x * t
def change(i): c.t += 1
## a copy of a config
c = dataclasses.make_dataclass("C", ["t"])(1)
f = lambda x: x * dataclasses.replace(c).t
def change(i): c.t += 1
## a format string
c = N(t=1)
f = lambda x: x * int("{0.t}".format(c))
def change(i): c.t += 1
## comparing namespaces
c = N(t=1)
f = lambda x: x * sum(n * (c == N(t=n)) for n in range(9))
def change(i): c.t += 1
## a variable that is assigned on the same line
a, b = N(t=9), N(t=1)
def f(x):
    c = a
    return x * ((c := b) and c.t)
def change(i): b.t += 1
## a metaclass
class Meta(type):
    t = 1
    def __len__(cls): return cls.t
class C(metaclass=Meta): pass
f = lambda x: x * len(C)
def change(i): Meta.t += 1
## new base classes
class C(type("Base", (), {"t": 1})): pass
c = C()
f = lambda x: x * c.t
def change(i): C.__bases__ = (type("Base", (), {"t": i + 2}),)
## a scheduler's step
schedule = mg.optimizer.lr.StepDecay(1.0, 1)
f = lambda x: x * (schedule.last_epoch + 1)
def change(i): schedule.step()
## a variable that an op's forward function reads
c = N(t=1)
f = mg.autograd.define_op(lambda x: x * c.t, lambda g, y, x: g)
def change(i): c.t += 1
## an object given as an argument
c = N(t=1)
f = lambda x, c: x * c.t
arguments = lambda i: [mg.ones([1]), c]
def change(i): c.t += 1
## os.environ
os.environ["SOME_SCALE"] = "1"
f = lambda x: x * int(os.getenv("SOME_SCALE"))
def change(i): os.environ["SOME_SCALE"] = str(i + 2)
## an array.array
a = array.array("i", [1])
f = lambda x: x * a[0]
def change(i): a[0] += 1
## a list that grows outside
log = [0]
f = lambda x: x * len(log)
change = log.append
## a tensor whose shape is all that is read
c = N(t=mg.ones([1]))
f = lambda x: x * c.t.shape[0]
def change(i): c.t = mg.ones([i + 2])
## a layer list that grows
class Inc(nn.Layer):
    def forward(self, x): return x + 1
layers = nn.LayerList()
def f(x):
    for layer in layers: x = layer(x)
    return x
def change(i): layers.append(Inc())
## a setting of a built-in layer
act = nn.LeakyReLU(1.0)
f = lambda x: -act(-x)
def change(i): act.negative_slope += 1
## a variable that a rule reads
c = N(t=1)
op = mg.autograd.define_op(lambda x: x * 1, lambda g, y, x: g * c.t)
f = lambda x: mg.grad(op(x), x)[0]
arguments = lambda i: [mg.to_tensor([1.0], stop_gradient=False)]
def change(i): c.t += 1
""")

# In each of these the result alternates.
INSPECTED = split("""
## stop_gradient
w = mg.ones([1])
f = lambda x: x * (1 if w.stop_gradient else 2)
def change(i): w.stop_gradient = not w.stop_gradient
## dtype
layer = nn.Linear(1, 1)
f = lambda x: x * (1 if layer.weight.dtype == mg.float32 else 2)
def change(i): layer.to("float32" if i % 2 else "float64")
## an argument is a tensor from outside
w = mg.ones([1])
f = lambda x: x * (1 if x is w else 2)
arguments = lambda i: [mg.ones([1]) if i % 2 else w]
## one argument is another
f = lambda q, k: q * (1 if q is k else 2)
arguments = lambda i: [q := mg.ones([1]), q.detach() if i % 2 else q]
## an argument's name
f = lambda x: x * len(x.name)
def arguments(i):
    x = mg.ones([1])
    x.name = "ab" if i % 2 else "a"
    return [x]
## is_leaf
f = lambda x: x * (1 if x.is_leaf else 2)
arguments = lambda i: [[w := mg.to_tensor([1.0], stop_gradient=False), w * 1][i % 2]]
## the type of a key
f = lambda x, d: x * (1 if next(iter(d)) is True else 2)
arguments = lambda i: [mg.ones([1]), {[True, 1][i % 2]: 0}]
## the backend
f = lambda x: x * (1 if mg.get_backend() == "numpy" else 2)
mg.set_backend("numpy")
def change(i): mg.set_backend("numpy" if i % 2 else "auto")
""")

# The comment marks the line to be named, and quotes the warning.
BROKEN = split("""
## a Counter
calls = collections.Counter()
def f(x):
    calls["n"] += 1  # a change to calls
    return x * calls["n"]
## a first-call flag
class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.warm = False
    def forward(self, x):
        if not self.warm:  # a change to warm
            self.warm = True
            return x * 0
        return x * 2
f = Net()
## a new global
def f(x):
    global T
    T = globals().get("T", 0) + 1  # a change to
    return x * T
## the length of a log
log = []
def f(x):
    log.append(0)  # a change to log
    return x / len(log)
## a mutable default
def f(x, seen=[]):
    seen.append(0)  # a change to the defaults of f
    return x * len(seen)
## a function's attribute
def f(x):
    f.n = getattr(f, "n", 0) + 1  # a change to f.n
    return x * f.n
## a big array under a variable key
data, split = {"train": np.ones(20000, "float32")}, "train"
f = lambda x: x * mg.to_tensor(data[split]).mean()  # the big ndarray data.train
def change(i): data[split] *= 2
## a generator of random numbers
def numbers(rng):
    while True: yield rng.random()
stream = numbers(random.Random(0))
f = lambda x: x * next(stream)  # the iterator stream
## a draw through an alias
draw = np.random.default_rng(0).random
f = lambda x: x * draw()  # random numbers
## a generator made inside
f = lambda x: x * (np.random.default_rng().random() < 2)  # random numbers
## the clock
f = lambda x: x * (time.time() > 0)  # the clock
## the date
f = lambda x: x * (datetime.datetime.now().year > 0)  # the clock
## a file
def change(i): path.write_text(str(i + 2), "utf-8")
change(-1)
f = lambda x: x * int(path.read_text("utf-8"))  # no guard can check
## a file through numpy
def change(i): np.savetxt(path, [i + 2])
change(-1)
f = lambda x: x * float(np.loadtxt(path))  # calling np.loadtxt
## a queue
q = queue.SimpleQueue()
for i in range(9): q.put(i)
f = lambda x: x * q.get()  # another thread
## a thread-local
local = threading.local()
local.t = 1
f = lambda x: x * local.t  # another thread
def change(i): local.t += 1
## eval
T = 1
f = lambda x: x * eval("T")  # calling eval
def change(i): globals().update(T=i + 2)
## whether there is a gradient
w = mg.to_tensor([1.0], stop_gradient=False)
f = lambda x: x * (w.grad is None)  # reading .grad
def change(i): w.backward()
## freezing a parameter
w = mg.to_tensor([1.0], stop_gradient=False)
def f(x):
    w.stop_gradient = not w.stop_gradient  # a change to w.stop_gradient
    return x * w.stop_gradient
## except
table = mg.arange(3.0)
def f(i):
    try:
        with mg.no_grad():
            return table.gather(i)  # whose error would be caught
    except (IndexError, ValueError):
        return -i
arguments = lambda i: [mg.to_tensor([i])]
## suppress
table = mg.arange(3.0)
def f(i):
    with contextlib.suppress(IndexError, ValueError):  # whose error would be caught
        return table.gather(i)
    return -i
arguments = lambda i: [mg.to_tensor([i])]
## a logged argument
log = []
def f(x):
    log.append(x)  # kept for later
    return x
""")

# Each of these is traced once, whatever changes around it.
STEADY = split("""
## an unused counter and a vocabulary on a layer
class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.steps, self.last, self.rng = 0, mg.ones([]), random.Random()
        self.vocab = {f"w{i}": i for i in range(50_000)}
    def forward(self, x): return x * len(self.vocab) + self.vocab["w7"] + self.vocab.get("?", 0)
f = Net()
def change(i): f.steps, f.last = i + 1, mg.ones([])
## a small vocabulary that is searched
vocab = {f"w{i}": i for i in range(300)}
f = lambda x: x * max(vocab[word] for word in vocab if "7" in word)
## an unused entry
stats = {"gain": 2, "steps": 0}
f = lambda x: x * stats["gain"]
def change(i): stats["steps"] += 1
## an equal number
c = N(t=0.5)
f = lambda x: x * c.t
def change(i): c.t = float("0.5")
## a line that does not run
def f(x):
    if x.ndim > 1:
        print(time.time())
    return x * 2
## printing and logging
log = []
def f(x):
    print("tracing", x.shape, file=sys.stderr)
    log.append("traced")
    return x * 2
## finally, and an except around no op
def f(x):
    try:
        n = {}["n"]
    except KeyError:
        n = 2
    try:
        return x * n
    finally:
        n = 0
## the standard library
class Mode(enum.Enum): A, B = 1, 2
Pair = collections.namedtuple("Pair", "a b")
@dataclasses.dataclass(frozen=True)
class Sizes: n: int
def f(x):
    def twice(y: typing.Optional[mg.Tensor]) -> list[int]: return y * 2
    n = functools.reduce(operator.mul, itertools.chain([2], [3])) + Mode.B.value + Mode(1).value
    assert isinstance(x.shape, collections.abc.Sequence)
    return twice(x) * Pair(n, 1).a * Sizes(2).n + np.finfo("float32").eps + np.fft.fft([1.0]).real
## a layer made inside
f = lambda x: nn.Sequential(nn.Tanh(), nn.Softmax())(x)
## a transformer
@dataclasses.dataclass
class Config:
    width: int = 8
    heads: int = 2
    depth: int = 2
    dropout: float = 0.1
    activation: str = "gelu"
    @property
    def head_width(self): return self.width // self.heads
def split_heads(x, config):
    return x.reshape([*x.shape[:2], config.heads, config.head_width]).transpose([0, 2, 1, 3])
class Block(nn.Layer):
    def __init__(self, config):
        super().__init__()
        self.config, self.norm = config, nn.LayerNorm(config.width)
        self.qkv, self.drop = nn.Linear(config.width, 3 * config.width), nn.Dropout(config.dropout)
        self.register_buffer("mask", mg.tril(mg.ones([9, 9])))
    def forward(self, x):
        B, T, C = x.shape
        q, k, v = [split_heads(y, self.config) for y in self.qkv(self.norm(x)).split(3, axis=-1)]
        scores = q @ k.transpose([0, 1, 3, 2]) / math.sqrt(k.shape[-1])
        scores = scores.masked_fill(self.mask[:T, :T] == 0, float("-inf"))
        y = (self.drop(F.softmax(scores)) @ v).transpose([0, 2, 1, 3]).reshape([B, T, C])
        return x + F.dropout(getattr(F, self.config.activation)(y), 0.1, training=self.training)
class GPT(nn.Layer):
    def __init__(self, config):
        super().__init__()
        self.vocab, self.steps = {f"w{i}": i for i in range(300)}, 0
        self.embed = nn.Embedding(len(self.vocab), config.width)
        self.blocks = nn.LayerList([Block(config) for _ in range(config.depth)])
    def forward(self, ids):
        assert ids.shape[1] <= 9, f"{ids.shape} is too long"
        x = self.embed(ids) * (ids != self.vocab["w0"]).unsqueeze(-1)
        for i, block in enumerate(self.blocks):
            x = block(x)
        return x @ self.embed.weight.T + 1e-4 * sum(p.square().sum() for p in self.parameters())
f = GPT(Config())
arguments = lambda i: [mg.randint(300, shape=[2, 5])]
def change(i): f.steps += 1
""")


@pytest.fixture(autouse=True)
def _leave_no_traces(monkeypatch):
    monkeypatch.setenv("SOME_SCALE", "1")
    monkeypatch.setitem(sys.modules, "some_settings", None)


@pytest.mark.parametrize("name", RETRACED)
def test_a_change_gives_a_new_trace(name):
    static = compare(RETRACED[name])
    assert (static.values, static.warnings) == ([[1], [2], [3], [4], [5]], [])


@pytest.mark.parametrize("name", INSPECTED)
def test_what_is_only_inspected_picks_the_trace(name):
    static = compare(INSPECTED[name])
    assert (static.values, static.warnings) == ([[1], [2], [1], [2], [1]], [])


@pytest.mark.parametrize("name", BROKEN)
def test_what_no_guard_can_check_is_a_graph_break(name, tmp_path):
    source = BROKEN[name]
    mark = re.search("  # (.*)", source)
    (warning,) = compare(source, path=tmp_path / "scale.txt").warnings
    line = source[: mark.start()].count("\n") + 1
    assert warning.startswith(f"{FILE}:{line}: ") and mark[1] in warning


@pytest.mark.parametrize("name", STEADY)
def test_ordinary_code_is_traced_once(name):
    static = compare(STEADY[name])
    assert (static.warnings, static.traces) == ([], 1)
