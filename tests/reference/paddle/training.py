"""Adadelta, the schedulers' last_epoch, metrics, summary, flops and Model."""

from unittest import mock

import numpy as np


def adadelta(dtype="float64", **settings):
    def case(p, x):
        w, steps = p.to_tensor(x.array(5).astype(dtype), stop_gradient=False), []
        optimizer = p.optimizer.Adadelta(parameters=[w], **settings)
        for _ in range(5):
            (w * w * p.to_tensor(x.array(5).astype(dtype))).sum().backward()
            optimizer.step()
            optimizer.clear_grad()
            steps.append(w.numpy().copy())
        return steps

    return case


def resumed(name, *args):
    """Every argument is given by position, and last_epoch is 2."""

    def case(p, x):
        scheduler, rates = getattr(p.optimizer.lr, name)(*args, 2, False), []
        for _ in range(5):
            rates.append([scheduler.last_epoch, float(scheduler())])
            scheduler.step()
        return rates

    return case


def classes(x, *shape):
    return x.array(*shape, 4).argmax(-1).astype("int64")


def top_k(topk, rows, form):
    def case(p, x):
        metric, results = p.metric.Accuracy(topk), []
        for _ in range(3):
            correct = metric.compute(x(*rows, 4), p.to_tensor(form(classes(x, *rows))))
            results += [correct, metric.update(correct), metric.accumulate()]
        return metric.name(), results

    return case


def two_classes(name):
    def case(p, x):
        metric = getattr(p.metric, name)()
        for _ in range(2):
            metric.update(x.array(20, 1) / 3 + 0.5, classes(x, 20, 1) % 2)
        return metric.name(), metric.accumulate()

    return case


def convolutional(p):
    nn = p.nn
    return nn.Sequential(
        nn.Sequential(nn.Conv2D(2, 4, 3, padding=1), nn.BatchNorm2D(4), nn.LeakyReLU()),
        nn.Conv2D(4, 6, 3, stride=2, groups=2, bias_attr=False),
        nn.MaxPool2D(2, 1),
        nn.AvgPool2D(2),
        nn.Flatten(),
        nn.Linear(24, 5, bias_attr=p.ParamAttr(trainable=False)),
        nn.BatchNorm1D(5),
        nn.Dropout(),
        nn.ReLU(),
    )


def along_a_line(p):
    return p.nn.Sequential(p.nn.Conv1D(4, 6, 3, groups=2), p.nn.AdaptiveAvgPool1D(3))


def transposed(p):
    up = p.nn.Conv2DTranspose(4, 6, 3, stride=2, groups=2)
    return p.nn.Sequential(up, p.nn.BatchNorm(6), p.nn.AdaptiveAvgPool2D(2))


def in_float32(case):
    """Paddle makes up float32 inputs, whatever its default."""

    def wrapped(p, x):
        p.set_default_dtype("float32")
        return case(p, x)

    return wrapped


def flops(p, net, *args):
    if p.__name__ != "paddle":
        return p.flops(net, *args)
    # Paddle takes int() of its counts, of shape [1], by a route that numpy no longer allows.
    with mock.patch.object(p.Tensor, "__int__", lambda count: int(count.item())):
        return p.flops(net, *args)


def count_comparisons(layer, inputs, output):
    layer.total_ops += 3 * int(output.numel())


def two_inputs(p):
    class Net(p.nn.Layer):
        def __init__(self):
            super().__init__()
            self.embedding, self.lstm = p.nn.Embedding(4, 3), p.nn.LSTM(3, 2)
            self.left, self.right = p.nn.Linear(2, 4), p.nn.Linear(3, 1)

        def forward(self, ids, x):
            return self.left(self.lstm(self.embedding(ids))[0][:, -1]), self.right(x)

    return Net()


def dataset(p, *columns):
    class Rows(p.io.Dataset):
        def __len__(self):
            return len(columns[0])

        def __getitem__(self, i):
            return tuple(column[i] for column in columns)

    return Rows()


def recorder(p):
    class Recorder(p.callbacks.Callback):
        def __init__(self):
            self.seen = []

        def on_epoch_begin(self, epoch, logs=None):
            self.seen.append(["epoch", epoch])

        def on_train_batch_end(self, step, logs=None):
            self.seen.append([step, dict(logs)])

        def on_eval_batch_end(self, step, logs=None):
            self.seen.append(["eval", step, dict(logs)])

    return Recorder()


def classifier(p, x):
    model = p.Model(x.layer(p.nn.Sequential(p.nn.Linear(3, 4), p.nn.Tanh(), p.nn.Linear(4, 4))))
    rate = p.optimizer.lr.ExponentialDecay(0.5, 0.5)  # exact in float32, as Paddle holds it
    optimizer = p.optimizer.Momentum(rate, 0.5, model.parameters())
    model.prepare(optimizer, p.nn.CrossEntropyLoss(), p.metric.Accuracy())
    return model, rate, dataset(p, x.array(10, 3), classes(x, 10, 1))


def weights(model):
    return {name: w.numpy() for name, w in model.network.state_dict().items()}


def fit(evaluates=False, by_epoch=False, **settings):
    def case(p, x):
        (model, rate, data), record = classifier(p, x), recorder(p)
        callbacks = [record, p.callbacks.LRScheduler(False, True)] if by_epoch else record
        options = {"batch_size": 4, "epochs": 3, "verbose": 0, "shuffle": False} | settings
        model.fit(data, data if evaluates else None, callbacks=callbacks, **options)
        return weights(model), rate.last_epoch, record.seen

    return case


def single_batches(p, x):
    model, _, _ = classifier(p, x)
    batch = [x.array(4, 3)], [classes(x, 4, 1)]
    results = [model.train_batch(*batch, update=False), model.train_batch(*batch)]
    results += [model.eval_batch(*batch), model.predict_batch(batch[0][0])]
    model.prepare(loss=p.nn.CrossEntropyLoss())
    results.append(model.eval_batch(*batch))
    model.prepare(metrics=p.metric.Accuracy())
    return results, model.eval_batch(*batch), weights(model)


def evaluate_and_predict(p, x):
    model, _, data = classifier(p, x)
    return [
        model.evaluate(data, batch_size=10, verbose=0),
        model.evaluate(data, batch_size=3, verbose=0, num_iters=2)["acc"],
        model.predict(data, batch_size=4, verbose=0),
        model.predict(data, batch_size=4, verbose=0, stack_outputs=True),
    ]


def several_of_each(p, x):
    class Net(p.nn.Layer):
        def __init__(self):
            super().__init__()
            self.left, self.right = p.nn.Linear(2, 1), p.nn.Linear(3, 1)

        def forward(self, a, b):
            return self.left(a), self.right(b)

    def losses(a, b, first, second):
        return [((a - first) ** 2).mean(), (b - second).abs().mean()]

    model, record = p.Model(x.layer(Net())), recorder(p)
    model.prepare(p.optimizer.SGD(0.25, model.parameters()), losses)
    batch = {"d": x.array(4, 1), "b": x.array(4, 3), "c": x.array(4, 1), "a": x.array(4, 2)}
    model.fit([batch, batch], verbose=0, callbacks=record)
    seen = [entry[1]["loss"] for entry in record.seen[1:]]
    return weights(model), seen, model.predict([batch], verbose=0)


SCHEDULERS = {
    "StepDecay": (1.0, 2, 0.5),
    "MultiStepDecay": (1.0, [1, 5], 0.5),
    "ExponentialDecay": (1.0, 0.9),
    "NaturalExpDecay": (1.0, 0.3),
    "InverseTimeDecay": (1.0, 0.3),
    "PiecewiseDecay": ([2, 5], [1.0, 0.5, 0.2]),
    "PolynomialDecay": (1.0, 5, 0.1, 2.0, True),
    "NoamDecay": (16, 4, 2.0),
    "LambdaDecay": (1.0, lambda t: 1 / (1 + t)),
    "LinearWarmup": (0.7, 5, 0.1, 0.6),
}

CASES = {
    "Adadelta": adadelta(),
    "Adadelta, rate 1": adadelta(learning_rate=1.0, rho=0.75, epsilon=2**-7),
    "Adadelta, decay": adadelta(learning_rate=2.0, weight_decay=0.25),
    "Adadelta, float32": adadelta("float32", learning_rate=1.0, rho=0.9, epsilon=1e-3),
    **{f"{name}, last_epoch": resumed(name, *args) for name, args in SCHEDULERS.items()},
    "accuracy": lambda p, x: p.metric.accuracy(x(9, 4), p.to_tensor(classes(x, 9, 1))),
    "accuracy, k": lambda p, x: p.metric.accuracy(x(9, 4), p.to_tensor(classes(x, 9, 1)), k=2),
    "Accuracy, vector": top_k((1,), [5], lambda y: y),
    "Accuracy, column": top_k((1, 3), [5], lambda y: y[:, None]),
    "Accuracy, one-hot": top_k((2,), [5], lambda y: np.eye(4)[y]),
    "Accuracy, sequences": top_k((1, 2), [2, 3], lambda y: y[..., None]),
    "Precision": two_classes("Precision"),
    "Recall": two_classes("Recall"),
    "summary": in_float32(lambda p, x: p.summary(convolutional(p), (None, 2, 11, 11))),
    "summary, two inputs": in_float32(
        lambda p, x: p.summary(two_inputs(p), [(-1, 5), (1, 3)], ["int64", "float32"])
    ),
    "summary, one layer": lambda p, x: p.summary(p.nn.Linear(3, 2), input=x(2, 3).detach()),
    "flops": in_float32(lambda p, x: flops(p, convolutional(p), [2, 2, 11, 11])),
    "flops, one axis": in_float32(lambda p, x: flops(p, along_a_line(p), [2, 4, 12])),
    "flops, transposed": in_float32(lambda p, x: flops(p, transposed(p), [2, 4, 5, 5])),
    "flops, custom_ops": in_float32(
        lambda p, x: flops(p, convolutional(p), [1, 2, 11, 11], {p.nn.MaxPool2D: count_comparisons})
    ),
    "fit": fit(),
    "fit, eval_freq": fit(evaluates=True, eval_freq=2, batch_size=[4, 6]),
    "fit, drop_last": fit(drop_last=True),
    "fit, accumulating": fit(accumulate_grad_batches=2),
    "fit, num_iters": fit(num_iters=5, epochs=1),
    "fit, by_epoch": fit(by_epoch=True),
    "fit, several of each": several_of_each,
    "Model, single batches": single_batches,
    "Model, evaluate and predict": evaluate_and_predict,
}
