"""The programs that test_mpi.py runs on each rank: ``job.py NAME [ARGUMENT...]``."""

import sys

import numpy as np

import minigrad as mg
import minigrad.distributed as dist
from minigrad import nn

SAMPLES, BATCH = 23, 4


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.lstm, self.head = nn.LSTM(2, 3), nn.Linear(3, 1)
        self.rare, self.never = nn.Linear(3, 1), nn.Linear(3, 1)

    def forward(self, x, target, rank):
        h = self.lstm(x)[0][:, -1]
        y = self.head(h) + self.rare(h) if rank == 1 else self.head(h)
        return mg.identity_loss((y - target).square(), "mean")


def train(pretend):
    """Train on this rank's share; or, given a number of ranks to pretend, on all their shares."""
    mg.set_default_dtype("float64")
    mg.seed(0)
    x, target = mg.randn([SAMPLES, 3, 2]), mg.randn([SAMPLES, 1])
    mg.seed(dist.get_rank())  # only the broadcast can make the models equal
    net = mg.DataParallel(Net())
    optimizer = mg.optimizer.AdamW(0.05, parameters=net.parameters(), weight_decay=0.1)
    ranks = range(pretend) if pretend else [dist.get_rank()]
    samplers = [
        mg.io.DistributedBatchSampler(x, BATCH, pretend or None, rank, shuffle=True)
        for rank in ranks
    ]
    for _ in range(3):
        for step, shares in enumerate(zip(*samplers, strict=True)):
            losses = [
                net(x[ids], target[ids], rank) for rank, ids in zip(ranks, shares, strict=True)
            ]
            (mg.add_n(losses) / len(losses)).backward()
            optimizer.step()
            optimizer.clear_grad(set_to_zero=step % 2 == 0)
    assert net._layers.never.weight.grad is None
    return {name: p.numpy() for name, p in net.state_dict().items()}


def save_training(folder):
    np.savez(f"{folder}/{dist.get_rank()}.npz", **train(0))


def collectives(device):
    mg.set_device(device)
    rank = dist.get_rank()
    results = {}
    for op in dist.ReduceOp:
        x = mg.to_tensor([[1.0, 2.0]] * 2).T * (rank + 1)
        dist.all_reduce(x, op)
        results[op.name] = x[:, 0].tolist()
    assert results == {"SUM": [3, 6], "MAX": [2, 4], "MIN": [1, 2], "PROD": [2, 8], "AVG": [1.5, 3]}
    flag = mg.to_tensor(rank == 1)
    dist.broadcast(flag, src=1)
    assert flag.item() is True

    exchanges, real = [], dist._all_reduce
    dist._all_reduce = lambda *args: exchanges.append(1) or real(*args)
    net = mg.DataParallel(nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1)))
    x = mg.to_tensor([[1.0]], stop_gradient=False)
    x.backward()  # none of the model's business
    for _ in range(2):
        (net(x) * (rank + 1)).backward()
    assert len(exchanges) == 2 and net.state_dict()["1.bias"].grad.item() == 3

    static = mg.DataParallel(mg.jit.to_static(nn.Linear(1, 1), full_graph=True))
    for _ in range(2):
        (static(x.detach()) * (rank + 1)).backward()
    assert static.state_dict()["bias"].grad.item() == 3
    print("done")


def static_steps():
    """Each way of taking a step ends with the weights of eager training, in as many exchanges."""
    mg.set_default_dtype("float64")
    rank = dist.get_rank()
    exchanges, real = [], dist._all_reduce
    dist._all_reduce = lambda *args: exchanges.append(1) or real(*args)

    def weights(way, factor):
        mg.seed(0)
        model = Net()
        wrapper = mg.DataParallel(model)
        optimizer = mg.optimizer.AdamW(0.05, parameters=model.parameters(), weight_decay=0.1)
        breaks = way == "fallback" or (way == "fallback on one rank" and rank == 1)

        def loss(x, target):
            if breaks:
                target.numpy()
            return (model if way == "unwrapped" else wrapper)(x, target, rank)

        strategy = mg.jit.BuildStrategy(factor)
        strategy.set_optimizer(optimizer)
        step = mg.jit.to_static(loss, build_strategy=strategy, full_graph=not breaks)
        forward = mg.jit.to_static(loss, full_graph=True) if way == "forward" else loss
        mg.seed(rank)
        exchanges.clear()
        for call in range(1, 3 * factor + 1):
            batch = mg.randn([BATCH, 3, 2]), mg.randn([BATCH, 1])
            if way in ("eager", "forward"):
                (forward(*batch) / factor).backward()
                if call % factor == 0:
                    optimizer.step()
                    optimizer.clear_grad(set_to_zero=False)
            else:
                step(*batch)
        mg.to_tensor(1.0, stop_gradient=False).backward()  # none of the model's business
        assert len(exchanges) == (3 * factor if way in ("eager", "forward") else 3), way
        return np.concatenate([p.numpy() for p in model.parameters()], axis=None)

    for factor in (1, 2):
        expected = weights("eager", factor)
        for way in ("forward", "wrapped", "unwrapped", "fallback", "fallback on one rank"):
            found = weights(way, factor)
            np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-12, err_msg=way)
            assert all((other == found).all() for other in dist._world().allgather(found))

    model = nn.Linear(1, 1, weight_attr=nn.initializer.Constant(1.0))
    strategy, wrapper = mg.jit.BuildStrategy(), mg.DataParallel(model)
    strategy.set_optimizer(mg.optimizer.SGD(0.1, wrapper.parameters()))
    step = mg.jit.to_static(lambda x: mg.identity_loss(model(x).sum()), build_strategy=strategy)
    step(mg.to_tensor([[rank + 1.0]]))
    assert round(model.weight.item(), 12) == 0.85
    print("done")


def stumble(how):
    net = mg.DataParallel(nn.Linear(1, 1))
    if dist.get_rank() == 1:
        if how == "raise":
            raise KeyError("only on rank 1")
        if how == "exit":
            sys.exit(3)
        dist.all_reduce(mg.ones([7]))
    net(mg.ones([1, 1])).backward()


if __name__ == "__main__":
    dist.init_parallel_env()
    globals()[sys.argv[1]](*sys.argv[2:])
