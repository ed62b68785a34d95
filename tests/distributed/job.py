"""The programs that test_mpi.py runs on each rank: ``job.py NAME [ARGUMENT...]``."""

import itertools
import os
import sys
import warnings

import numpy as np

import minigrad as mg
import minigrad.distributed as dist
from minigrad import nn
from minigrad._base.dtypes import SUPPORTED
from minigrad_kernels import blas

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

    exchanges, real = [], dist.parallel.all_reduce_array
    dist.parallel.all_reduce_array = lambda *args: exchanges.append(1) or real(*args)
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


REDUCTIONS = {"SUM": np.sum, "MAX": np.max, "MIN": np.min, "PROD": np.prod, "AVG": np.mean}


def chunks(device):
    """Every rank draws the numbers of all, and so knows what it should receive."""
    rank, ranks, rng = dist.get_rank(), dist.get_world_size(), np.random.default_rng(0)
    mg.set_device(device)
    for dtype in SUPPORTED:
        shapes = [(), (0,), (2, 3)] if dtype == "float32" else [(2, 3)]
        for shape in shapes:
            every = rng.integers(0, 4, (ranks, ranks, *shape)).astype(dtype)  # [from, to, ...]
            if dtype == "int64":
                every[0] += 2**55  # a float64 on the way would round it
            mine = mg.to_tensor(every[rank].T.copy(), dtype).T  # not contiguous
            for op in dist.ReduceOp if dtype in ("float32", "bool") else [dist.ReduceOp.SUM]:
                if op is dist.ReduceOp.AVG and dtype == "bool":
                    continue
                expected = REDUCTIONS[op.name](every, axis=0).astype(dtype)
                out = mg.zeros(shape[::-1], dtype).T
                dist.reduce_scatter(out, list(mine), op)
                np.testing.assert_array_equal(out.numpy(), expected[rank], strict=True)
                if dtype == "bool":
                    dist.all_reduce(whole := mine.clone(), op)
                    np.testing.assert_array_equal(whole.numpy(), expected)
            dist.all_gather(gathered := [], mine[0])
            np.testing.assert_array_equal(mg.stack(gathered).numpy(), every[:, 0], strict=True)
            assert all(x.place == mine.place for x in gathered)
            np.testing.assert_array_equal(mine.numpy(), every[rank])

    for shape, form in itertools.product([(), (2,)], [lambda x: x.flatten(), list]):
        # Into a view of the input, and back into the same memory, as sharded training does.
        whole = mg.ones([ranks, *shape]) * (rank + 1)
        dist.reduce_scatter(whole[rank], form(whole))
        dist.all_gather(form(whole), whole[rank])
        assert (whole == ranks * (ranks + 1) / 2).all()

    def spread(x):
        dist.all_gather(parts := [], x * 2)
        dist.reduce_scatter(parts[0], parts)
        return parts[0]

    static = mg.jit.to_static(spread)
    with warnings.catch_warnings(record=True) as caught:
        for step in range(3):
            assert static(mg.to_tensor(float(step + rank))).item() == 2 * (step + rank) * ranks
    assert "all_gather" in str(caught[0].message)
    print("done")


def disagree():
    """Each mismatch raises on every rank, writes nothing, and leaves the ranks in step."""
    rank = dist.get_rank()
    x, gathered = mg.ones([2]), []
    longer, wider = mg.ones([2 + rank]), x.astype("float64" if rank else "float32")
    cases = [
        (lambda: dist.all_gather(gathered, longer), "float32[3]"),
        (lambda: dist.all_gather(gathered, wider), "float64[2]"),
        (lambda: dist.reduce_scatter(longer, [longer] * 2), "float32[3]"),
        (lambda: dist.reduce_scatter(wider, [wider] * 2), "float64[2]"),
        (lambda: dist.reduce_scatter(x, [x, x], dist.ReduceOp(rank)), "by MAX"),
        (lambda: dist.all_gather([], x) if rank else dist.reduce_scatter(x, [x, x]), "gathering"),
    ]
    for call, message in cases:
        try:
            call()
        except RuntimeError as error:
            print("refused" if message in str(error) else error)
    assert not gathered and all((each == 1).all() for each in (x, longer, wider))


def static_steps():
    """Each way of taking a step ends with the weights of eager training, in as many exchanges."""
    mg.set_default_dtype("float64")
    rank = dist.get_rank()
    exchanges, real = [], dist.parallel.all_reduce_array
    dist.parallel.all_reduce_array = lambda *args: exchanges.append(1) or real(*args)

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
            assert all(
                (other == found).all() for other in dist.collectives._world().allgather(found)
            )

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


def threads():
    share = int(os.environ["MINIGRAD_NUM_THREADS"])
    assert 1 <= share <= max(1, os.cpu_count() // dist.get_world_size())
    assert [os.environ[name] for name in blas.THREAD_VARIABLES] == [str(share)] * 3
    assert all(library.get_num_threads() <= share for library in blas._libraries())
    print("done")


if __name__ == "__main__":
    dist.init_parallel_env()
    globals()[sys.argv[1]](*sys.argv[2:])
