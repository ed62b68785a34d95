"""The objects that were pickled, and a use for each.

The pickles name this module's classes and functions, as a user's would name theirs, so those
must stay here under the same names. Only public names are used.
"""

import numpy as np

import minigrad as mg
import minigrad.nn.functional as F
from minigrad import nn
from minigrad.nn import initializer
from minigrad.optimizer import lr


def data(*shape):
    return mg.to_tensor(np.sin(1.0 + np.arange(np.prod(shape))).reshape(shape), "float32")


def plain(value):
    """Turn a result into what JSON can hold."""
    if isinstance(value, mg.Tensor | np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def leaves(value):
    """Spread nested lists and dictionaries into one dictionary, keyed by path."""
    if not (isinstance(value, list | dict) and value):
        return {"": repr(value) if isinstance(value, list | dict) else value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {f"/{key}{path}": leaf for key, item in items for path, leaf in leaves(item).items()}


class Holder(nn.Layer):
    """A user's layer, with functions, a shape, a buffer, a hook and a tied weight."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(2, 2), nn.Linear(2, 2)
        self.second.weight = self.first.weight
        self.gain = self.create_parameter([2], default_initializer=initializer.Constant(2.0))
        self.register_buffer("offset", data(2))
        self.bend, self.total, self.rectify = mg.tanh, mg.sum, F.relu
        self.shape, self.count, self.kind = data(3, 2).shape, data(3, 2).size, mg.float32
        self.handle = self.register_forward_post_hook(double)

    def forward(self, x):
        y = self.second(self.rectify(self.first(x.reshape(self.shape)) + self.offset))
        return self.total(self.bend(y * self.gain), 1).astype(self.kind) / self.count


class OwnCell(nn.Cell):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(2, 2)

    def construct(self, x):
        return self.linear(x).tanh()


class OwnOptimizer(mg.optimizer.Optimizer):
    def update(self, param, grad, state, lr):
        state["total"] = state.get("total", 0) + grad
        param -= lr * state["total"]


class OwnDecoupled(mg.optimizer.DecoupledWeightDecay, mg.optimizer.Momentum):
    pass


class OwnScheduler(lr.LRScheduler):
    def get_lr(self):
        return self.base_lr / (1 + self.last_epoch)


class OwnDataset(mg.io.Dataset):
    def __len__(self):
        return 3

    def __getitem__(self, index):
        return np.float32(index), index


def double(layer, inputs, output):
    return 2 * output


def halve(epoch):
    return 0.5**epoch


def is_weight(name):
    return ".w" in name


def _total(outputs):
    if isinstance(outputs, mg.Tensor):
        return (outputs * data(*outputs.shape)).sum() if outputs.ndim else outputs
    return sum(map(_total, outputs))


def _inputs(shapes):
    return [mg.to_tensor(s) if isinstance(s, list) else data(*s) for s in shapes]


def _layer(make, *shapes):
    """A layer after a forward and a backward pass. A tuple is an input's shape, a list its ids."""

    def build():
        layer = make()
        loss = _total(layer(*_inputs(shapes)))
        if not loss.stop_gradient:
            loss.backward()
        return layer

    def use(layer):
        seen = {"training": layer.training, "grads": plain([p.grad for p in layer.parameters()])}
        seen["output"] = plain(outputs := layer(*_inputs(shapes)))
        if layer.parameters():
            _total(outputs).backward()
            mg.optimizer.SGD(0.1, layer.parameters()).step()
        layer.eval()
        return seen | {"state": layer.state_dict(), "trained": layer(*_inputs(shapes))}

    return build, use


def _train(net, optimizer, scheduler, steps):
    losses = []
    for _ in range(steps):
        optimizer.clear_grad()
        loss = _total(net(data(2, 3, 2)))
        loss.backward()
        optimizer.step()
        if scheduler:
            scheduler.step()
        losses.append(loss.item())
    return {"losses": losses, "lr": optimizer.get_lr(), "state": net.state_dict()}


def _optimizer(make, model=lambda: nn.Linear(2, 2), schedule=lambda: None):
    """A model, its optimizer and any scheduler, after three steps."""

    def build():
        net, scheduler = model(), schedule()
        run = net, make(scheduler or 0.05, parameters=net.parameters()), scheduler
        _train(*run, steps=3)
        return run

    return build, lambda run: _train(*run, steps=3)


def _with(cls, **settings):
    return lambda rate, parameters: cls(rate, parameters=parameters, **settings)


def _groups(rate, parameters):
    own = {"params": parameters[:1], "learning_rate": 0.5, "weight_decay": 0.1, "beta1": 0.5}
    return mg.optimizer.Adam(rate, parameters=[own, {"params": parameters[1:]}])


def _rates(scheduler, steps=8):
    rates = []
    for _ in range(steps):
        rates.append(scheduler())
        scheduler.step(*[1.0] * isinstance(scheduler, lr.ReduceOnPlateau))
    return rates


def _scheduler(make):
    def build():
        _rates(scheduler := make(), 2)
        return scheduler

    return build, lambda it: [it.last_epoch, it.last_lr, _rates(it)]


def _with_grad(x):
    (x * x).sum().backward()
    return x


def _use_tensor(x):
    seen = plain([x, str(x.dtype), x.place, x.stop_gradient, x.is_leaf, x.grad])
    return seen if x.stop_gradient else [*seen, _with_grad(x).grad]


def _use_parameter(p):
    seen = [p.name, p.trainable, *_use_tensor(p)]
    mg.optimizer.SGD(0.1, [p], grad_clip=nn.ClipGradByValue(0.01)).step()
    return [*seen, p]


def _attr():
    decay = mg.regularizer.L1Decay(0.1)
    return mg.ParamAttr("w", initializer.Constant(0.5), 0.5, decay, need_clip=False)


def _use_attr(attr):
    return _use_parameter(_with_grad(mg.create_parameter([2], attr=attr)))


def _setting(name):
    def use(value):
        p = _with_grad(mg.to_tensor([3.0, -4.0], stop_gradient=False))
        mg.optimizer.SGD(0.1, [p], **{name: value}).step()
        return p

    return use


def _initialize(how):
    return mg.create_parameter([2, 2], default_initializer=how)


def _samples():
    return mg.io.TensorDataset([data(5, 2), mg.arange(5)])


def _sampler():
    sampler = mg.io.DistributedBatchSampler(_samples(), 2, num_replicas=2, rank=1, shuffle=True)
    sampler.set_epoch(3)
    return sampler


def _items(dataset):
    return [dataset[i] for i in range(len(dataset))]


def _strategy():
    net, strategy = nn.Linear(2, 2), mg.jit.BuildStrategy(accumulation_factor=2)
    strategy.set_optimizer(mg.optimizer.Momentum(0.1, parameters=net.parameters()))
    _use_strategy((net, strategy))
    return net, strategy


def _use_strategy(pair):
    net, strategy = pair
    step = mg.jit.to_static(lambda x: mg.identity_loss(net(x), "mean"), build_strategy=strategy)
    return [[step(data(3, 2)).item() for _ in range(3)], net.state_dict()]


def _use_backward_strategy(strategy):
    x = mg.to_tensor(3.0, stop_gradient=False)
    (x * x).backward(backward_strategy=strategy)
    return [strategy.sort_sum_gradient, x.grad]


def _use_switch(switch):
    with switch:
        return mg.is_grad_enabled()


def _use_rng_state(state):
    mg.set_rng_state(state)
    return mg.rand([2])


def _square():
    x = mg.to_tensor([1.0, 2.0], stop_gradient=False)
    return (x * x).sum()


def _each(call):
    return lambda items: [call(item) for item in items]


ROWS, STEPS, IMAGES = (3, 2), (2, 3, 2), (1, 2, 3, 3)
LAYERS = {
    "Linear": _layer(lambda: nn.Linear(2, 3), ROWS),
    "Linear-attr": _layer(lambda: nn.Linear(2, 3, _attr(), bias_attr=False), ROWS),
    "Linear-eval": _layer(lambda: nn.Sequential(nn.Linear(2, 3), nn.Dropout()).eval(), ROWS),
    "Flatten": _layer(nn.Flatten, STEPS),
    "Embedding": _layer(lambda: nn.Embedding(3, 2, padding_idx=0), [0, 2, 2]),
    "Conv2D": _layer(lambda: nn.Conv2D(2, 2, 2, stride=2, padding=1, groups=2), IMAGES),
    "Conv2D-same": _layer(lambda: nn.Conv2D(2, 1, 2, padding="same"), IMAGES),
    "MaxPool2D": _layer(lambda: nn.MaxPool2D(2, 1), IMAGES),
    "AvgPool2D": _layer(lambda: nn.AvgPool2D(2, padding=1), IMAGES),
    "LayerNorm": _layer(lambda: nn.LayerNorm(3, 0.1), (2, 3)),
    "BatchNorm1D": _layer(lambda: nn.BatchNorm1D(2, 0.5), ROWS),
    "BatchNorm2D": _layer(lambda: nn.BatchNorm2D(2), IMAGES),
    "Dropout": _layer(lambda: nn.Dropout(0.25), ROWS),
    "ReLU": _layer(nn.ReLU, ROWS),
    "LeakyReLU": _layer(lambda: nn.LeakyReLU(0.2), ROWS),
    "Tanh": _layer(nn.Tanh, ROWS),
    "Sigmoid": _layer(nn.Sigmoid, ROWS),
    "GELU": _layer(lambda: nn.GELU(approximate=True), ROWS),
    "Silu": _layer(nn.Silu, ROWS),
    "Softmax": _layer(lambda: nn.Softmax(0), ROWS),
    "CrossEntropyLoss": _layer(
        lambda: nn.CrossEntropyLoss(data(2), label_smoothing=0.1), ROWS, [0, 1, 1]
    ),
    "BCEWithLogitsLoss": _layer(lambda: nn.BCEWithLogitsLoss(pos_weight=data(2)), (2,), [0.0, 1.0]),
    "MSELoss": _layer(lambda: nn.MSELoss("sum"), (2,), [0.0, 1.0]),
    "L1Loss": _layer(lambda: nn.L1Loss("none"), (2,), [0.0, 1.0]),
    "LSTM": _layer(lambda: nn.LSTM(2, 2), STEPS),
    "LSTM-deep": _layer(lambda: nn.LSTM(2, 1, 2, "bidirect", time_major=True), STEPS),
    "LSTM-no-bias": _layer(lambda: nn.LSTM(2, 1, bias_ih_attr=False, bias_hh_attr=False), STEPS),
    "GRU": _layer(lambda: nn.GRU(2, 1, direction="bidirect"), STEPS),
    "SimpleRNN": _layer(lambda: nn.SimpleRNN(2, 2, 2), STEPS),
    "SimpleRNN-relu": _layer(lambda: nn.SimpleRNN(2, 2, activation="relu"), STEPS),
    "LSTMCell": _layer(lambda: nn.LSTMCell(2, 1), ROWS),
    "GRUCell": _layer(lambda: nn.GRUCell(2, 1), ROWS),
    "SimpleRNNCell": _layer(lambda: nn.SimpleRNNCell(2, 2), ROWS),
    "RNN": _layer(lambda: nn.RNN(nn.GRUCell(2, 1), is_reverse=True), STEPS),
    "BiRNN": _layer(lambda: nn.BiRNN(nn.LSTMCell(2, 1), nn.LSTMCell(2, 1)), STEPS),
    "Sequential": _layer(lambda: nn.Sequential(("a", nn.Linear(2, 2)), ("b", nn.Tanh())), ROWS),
    "Layer": _layer(Holder, (6,)),
    "Cell": _layer(OwnCell, ROWS),
    "Vjp": _layer(lambda: nn.Vjp(OwnCell()), ROWS, ROWS),
    "Jvp": _layer(lambda: nn.Jvp(mg.tanh), ROWS, ROWS),
    "DataParallel": _layer(lambda: mg.DataParallel(nn.Linear(2, 2)), ROWS),
    "to_static": _layer(lambda: mg.jit.to_static(nn.Linear(2, 2)), ROWS),
}

optimizer = mg.optimizer
OPTIMIZERS = {
    "SGD": _optimizer(_with(optimizer.SGD, weight_decay=mg.regularizer.L1Decay(0.1))),
    "Momentum": _optimizer(_with(optimizer.Momentum, use_nesterov=True, weight_decay=0.1)),
    "Adagrad": _optimizer(_with(optimizer.Adagrad, initial_accumulator_value=0.1)),
    "RMSProp": _optimizer(_with(optimizer.RMSProp, momentum=0.5, centered=True)),
    "Adam": _optimizer(_with(optimizer.Adam, grad_clip=nn.ClipGradByGlobalNorm(0.5))),
    "Adam-amsgrad": _optimizer(_with(optimizer.Adam, amsgrad=True)),
    "Adam-groups": _optimizer(_groups),
    "Adam-LSTM": _optimizer(optimizer.Adam, lambda: nn.LSTM(2, 1), lambda: lr.StepDecay(0.1, 2)),
    "AdamW": _optimizer(_with(optimizer.AdamW, weight_decay=0.2, apply_decay_param_fun=is_weight)),
    "Adamax": _optimizer(optimizer.Adamax),
    "Optimizer": _optimizer(OwnOptimizer),
    "DecoupledWeightDecay": _optimizer(_with(OwnDecoupled, weight_decay=0.2)),
}

SCHEDULERS = {
    "LRScheduler": _scheduler(lambda: OwnScheduler(0.5)),
    "StepDecay": _scheduler(lambda: lr.StepDecay(0.5, 3, 0.5)),
    "MultiStepDecay": _scheduler(lambda: lr.MultiStepDecay(0.5, [1, 4])),
    "PiecewiseDecay": _scheduler(lambda: lr.PiecewiseDecay([1, 4], [0.5, 0.2, 0.1])),
    "ExponentialDecay": _scheduler(lambda: lr.ExponentialDecay(0.5, 0.9)),
    "NaturalExpDecay": _scheduler(lambda: lr.NaturalExpDecay(0.5, 0.1)),
    "InverseTimeDecay": _scheduler(lambda: lr.InverseTimeDecay(0.5, 0.1)),
    "PolynomialDecay": _scheduler(lambda: lr.PolynomialDecay(0.5, 4, power=2.0, cycle=True)),
    "CosineAnnealingDecay": _scheduler(lambda: lr.CosineAnnealingDecay(0.5, 6, 0.1)),
    "LinearWarmup": _scheduler(lambda: lr.LinearWarmup(lr.StepDecay(0.5, 2), 4, 0.0, 0.5)),
    "NoamDecay": _scheduler(lambda: lr.NoamDecay(4, 4)),
    "LambdaDecay": _scheduler(lambda: lr.LambdaDecay(0.5, halve)),
    "ReduceOnPlateau": _scheduler(lambda: lr.ReduceOnPlateau(0.5, patience=2, cooldown=1)),
}

DTYPES = [mg.float32, mg.float64, mg.int32, mg.int64, mg.uint8, mg.bool]
OTHERS = {
    "Tensor": (lambda: _with_grad(mg.to_tensor([1.0, 2.0], stop_gradient=False)), _use_tensor),
    "Tensor-result": (_square, lambda y: [y, y.stop_gradient]),
    "Tensor-view": (lambda: data(3, 2).T[:, ::2], _use_tensor),
    "Tensor-dtypes": (lambda: [mg.ones([2], dtype) for dtype in DTYPES], _each(_use_tensor)),
    "Parameter": (lambda: _with_grad(mg.create_parameter([2], attr=_attr())), _use_parameter),
    "ParamAttr": (_attr, _use_attr),
    "LayerList": (
        lambda: nn.LayerList([nn.Linear(2, 1), nn.ReLU()]),
        lambda layers: [layers.state_dict(), [layer(data(2)) for layer in layers]],
    ),
    "ParameterList": (
        lambda: nn.ParameterList([_with_grad(mg.create_parameter([2]))]),
        lambda parameters: [parameters.state_dict(), _use_tensor(parameters[0])],
    ),
    "state_dict": (lambda: nn.BatchNorm1D(2).state_dict(), dict),
    "Constant": (lambda: initializer.Constant(0.5), _initialize),
    "Normal": (lambda: initializer.Normal(1.0, 2.0), _initialize),
    "Uniform": (lambda: initializer.Uniform(2.0, 3.0), _initialize),
    "XavierUniform": (lambda: initializer.XavierUniform(3, 4, 2.0), _initialize),
    "KaimingNormal": (lambda: initializer.KaimingNormal(3, 0.5, "leaky_relu"), _initialize),
    "Assign": (lambda: initializer.Assign(data(2, 2).numpy()), _initialize),
    "L1Decay": (lambda: mg.regularizer.L1Decay(0.5), _setting("weight_decay")),
    "L2Decay": (lambda: mg.regularizer.L2Decay(0.5), _setting("weight_decay")),
    "ClipGradByValue": (lambda: nn.ClipGradByValue(1.0, -2.0), _setting("grad_clip")),
    "ClipGradByNorm": (lambda: nn.ClipGradByNorm(1.0), _setting("grad_clip")),
    "ClipGradByGlobalNorm": (lambda: nn.ClipGradByGlobalNorm(2.0), _setting("grad_clip")),
    "Dataset": (OwnDataset, _items),
    "TensorDataset": (_samples, _items),
    "DataLoader": (lambda: mg.io.DataLoader(_samples(), batch_size=2, shuffle=True), list),
    "DistributedBatchSampler": (_sampler, list),
    "BuildStrategy": (_strategy, _use_strategy),
    "BackwardStrategy": (lambda: mg.BackwardStrategy(True), _use_backward_strategy),
    "ReduceOp": (lambda: list(mg.distributed.ReduceOp), _each(lambda op: op.name)),
    "switches": (lambda: [mg.no_grad(), mg.enable_grad()], _each(_use_switch)),
    "rng_state": (mg.get_rng_state, _use_rng_state),
}

CASES = LAYERS | OPTIMIZERS | SCHEDULERS | OTHERS


def build(name):
    mg.seed(0)
    return CASES[name][0]()


def use(name, thing):
    mg.seed(1)
    return plain(CASES[name][1](thing))
