"""Collectives and data parallelism under a real mpiexec, and in one process without MPI."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import minigrad as mg
import minigrad.distributed as dist
from minigrad_kernels import blas
from tests.distributed import job
from tests.support.mpi import mpiexec


@pytest.mark.parametrize("ranks", [2, 3])
def test_ranks_match_one_process(ranks, tmp_path):
    done = mpiexec(ranks, job.__file__, "save_training", tmp_path)
    assert done.returncode == 0, done.stderr
    expected = job.train(pretend=ranks)
    results = [dict(np.load(tmp_path / f"{rank}.npz")) for rank in range(ranks)]
    for name, value in expected.items():
        np.testing.assert_allclose(results[0][name], value, rtol=1e-10, atol=1e-12)
        assert all((result[name] == results[0][name]).all() for result in results)


def test_collectives(device):
    done = mpiexec(2, job.__file__, "collectives", device)
    assert done.stdout.count("done") == 2 and done.returncode == 0, done.stderr


def test_ranks_share_the_cores_whichever_blas_they_have(monkeypatch):
    for name in blas.THREAD_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MINIGRAD_NUM_THREADS", "")  # as good as not set
    done = mpiexec(2, job.__file__, "threads")
    assert done.stdout.count("done") == 2 and done.returncode == 0, done.stderr


def test_reduce_scatter_and_all_gather(device):
    ranks = 3 if device == "cpu" else 2
    done = mpiexec(ranks, job.__file__, "chunks", device)
    assert done.stdout.count("done") == ranks and done.returncode == 0, done.stderr


def test_reduce_scatter_and_all_gather_in_one_process(device):
    job.chunks(device)


def test_ranks_that_disagree_on_their_chunks_are_all_told():
    done = mpiexec(2, job.__file__, "disagree")
    assert done.stdout.count("refused") == 12 and done.returncode == 0, done.stdout + done.stderr


def test_chunks_are_copies_outside_the_graph_and_take_paddles_keywords():
    x, out, gathered = mg.to_tensor([1.0], stop_gradient=False), mg.zeros([1]), []
    dist.all_gather(tensor_list=gathered, tensor=x, group=None, sync_op=True)
    dist.reduce_scatter(tensor=out, tensor_list=(x,), op=dist.ReduceOp.AVG, sync_op=True)
    x.set_value([2.0])
    assert [(y.item(), y.stop_gradient) for y in (*gathered, out)] == [(1, True)] * 2


def test_a_whole_graph_cannot_hold_a_reduce_scatter():
    static = mg.jit.to_static(lambda x: dist.reduce_scatter(x, [x]), full_graph=True)
    with pytest.raises(RuntimeError, match="the collective reduce_scatter"):
        static(mg.ones([1]))


def test_a_static_step_averages_its_gradients_once():
    done = mpiexec(2, job.__file__, "static_steps")
    assert done.stdout.count("done") == 2 and done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("raise", "KeyError: 'only on rank 1'"),
        ("exit", "rank 1 has ended"),
        ("stray", "float32[7]"),
    ],
)
def test_trouble_on_one_rank_ends_the_job(how, message):
    done = mpiexec(2, job.__file__, "stumble", how)
    assert done.returncode != 0 and "Traceback" in done.stderr and message in done.stderr


@pytest.mark.parametrize("launched", [False, True])
def test_without_mpi4py(launched, tmp_path):
    (tmp_path / "mpi4py.py").write_text("raise ImportError('not installed')", "utf-8")
    env = {**os.environ, "PYTHONPATH": str(tmp_path), **({"PMI_SIZE": "2"} if launched else {})}
    command = [sys.executable, job.__file__, "save_training", tmp_path]
    done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8")
    assert (tmp_path / "0.npz").exists() != launched
    assert ("pip install mpi4py" in done.stderr) == launched


@pytest.mark.parametrize("name", [*dist.__all__, "average_gradients"])
def test_a_name_is_pickled_and_is_found_under_the_packages_own_path(name):
    thing = getattr(dist, name)
    assert pickle.loads(pickle.dumps(thing)) is thing
    assert pickle.loads(f"cminigrad.distributed\n{name}\n.".encode()) is thing


# Recorded from Paddle 3.3.1: (samples, batch, ranks, shuffle, drop_last), and by rank two epochs.
PADDLE = [
    ((2, 2, 5, False, False), [[[[n]]] * 2 for n in (0, 1, 0, 1, 0)]),
    (
        (11, 2, 3, True, False),
        [
            [[[6, 0], [1, 7]], [[2, 3], [0, 7]]],
            [[[4, 10], [9, 3]], [[4, 10], [0, 9]]],
            [[[2, 8], [0, 5]], [[1, 6], [8, 5]]],
        ],
    ),
    (
        (11, 3, 2, True, True),
        [
            [[[6, 0, 4], [1, 7, 9]], [[2, 3, 4], [0, 7, 0]]],
            [[[10, 2, 8], [3, 0, 5]], [[10, 1, 6], [9, 8, 5]]],
        ],
    ),
]


@pytest.mark.parametrize(("settings", "expected"), PADDLE)
def test_the_sampler_pads_and_shuffles_as_paddles_does(settings, expected):
    samples, batch, ranks, shuffle, drop_last = settings
    for rank, epochs in enumerate(expected):
        sampler = mg.io.DistributedBatchSampler(
            range(samples), batch, ranks, rank, shuffle, drop_last
        )
        assert [list(sampler), list(sampler)] == epochs and len(sampler) == len(epochs[0])
        sampler.set_epoch(0)
        assert list(sampler) == epochs[0]


def test_the_sampler_feeds_a_loader_and_drops_a_short_batch():
    data = mg.io.TensorDataset([mg.arange(10)])
    sampler = mg.io.DistributedBatchSampler(data, 2, num_replicas=2, rank=1, drop_last=True)
    assert [x.tolist() for (x,) in mg.io.DataLoader(data, batch_sampler=sampler)] == [
        [2, 3],
        [6, 7],
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dist.all_reduce(1.0), "a Tensor"),
        (lambda: dist.all_reduce(mg.ones([1]), "sum"), "ReduceOp.SUM"),
        (lambda: dist.all_reduce(mg.arange(2), dist.ReduceOp.AVG), "int64"),
        (lambda: dist.broadcast(mg.ones([1]), 1), "from 0 to 0"),
        (lambda: dist.all_gather(mg.ones([1]), []), "list comes first"),
        (lambda: dist.all_gather(None, mg.ones([1])), "list or a Tensor, not NoneType"),
        (lambda: dist.all_gather((), mg.ones([1])), "length 0"),
        (lambda: dist.all_gather([None], mg.ones([1])), r"\[0\] must be a Tensor"),
        (lambda: dist.all_gather(mg.ones([3]), mg.ones([2])), r"\[3\], but must have \[2\]"),
        (lambda: dist.all_gather([], mg.ones([1]), sync_op=False), "sync_op"),
        (lambda: dist.reduce_scatter([], [mg.ones([1])]), "a Tensor to overwrite"),
        (lambda: dist.reduce_scatter(mg.ones([1]), [mg.ones([1])] * 2), "world size is 1"),
        (lambda: dist.reduce_scatter(mg.ones([2]), [mg.ones([1])]), "pad"),
        (lambda: dist.reduce_scatter(mg.ones([2]), [mg.arange(2)]), "int64, but tensor is float32"),
        (lambda: dist.reduce_scatter(mg.arange(2), [mg.arange(2)], dist.ReduceOp.AVG), "AVG"),
        (lambda: mg.DataParallel(mg.exp), "a Layer"),
        (lambda: mg.io.DistributedBatchSampler(range(3), 0), "batch_size"),
        (lambda: mg.io.DistributedBatchSampler(range(3), 1, 2, 2), "rank"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
