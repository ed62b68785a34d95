"""Join the processes that MPI started, and exchange tensors among them."""

import atexit
import enum
import functools
import os
import sys
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad.autograd.observer import graph_break
from minigrad.ops import to_tensor
from minigrad.tensor import Tensor
from minigrad_kernels import blas

# Where the launchers of MPICH, Intel MPI, Microsoft MPI, Open MPI and Slurm leave their mark.
_SIZES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")
_MARKS = (*_SIZES, "PMIX_RANK")


@functools.cache
def _world() -> Any:
    """Join the other processes, and return MPI's communicator; or None if there are no others."""
    if not any(name in os.environ for name in _MARKS):
        return None
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise RuntimeError(
            f"this process was started by MPI, but mpi4py does not load ({error}). "
            "Run `pip install mpi4py`."
        ) from None
    world, launched = MPI.COMM_WORLD, max(int(os.environ.get(name, 1)) for name in _SIZES)
    if world.size < launched:
        raise RuntimeError(
            f"mpiexec started {launched} processes, but mpi4py sees {world.size}: they belong to "
            "different MPI libraries. Use the mpiexec that came with the one that mpi4py loads."
        )
    if world.size == 1:
        return None
    neighbours = world.Split_type(MPI.COMM_TYPE_SHARED).size
    if not os.environ.get("MINIGRAD_NUM_THREADS", "").strip():
        _share_the_cores(neighbours)
    sys.excepthook = functools.partial(_abort, world, sys.excepthook)
    atexit.register(world.allgather, "has ended")
    return world


def _share_the_cores(neighbours: int) -> None:
    """Keep the ranks of one machine from each starting a thread for every core."""
    cores = max(1, (os.cpu_count() or 1) // neighbours)
    if hasattr(os, "sched_getaffinity"):  # the launcher may have bound this rank to fewer
        cores = min(cores, len(os.sched_getaffinity(0)))
    os.environ["MINIGRAD_NUM_THREADS"] = str(cores)
    blas.limit_threads(cores)


def _abort(world: Any, show: Any, *error: Any) -> None:
    """End the whole job after the traceback, or the other ranks would wait for ever."""
    print(f"Rank {world.rank} of {world.size} failed:", file=sys.stderr)
    show(*error)
    sys.stdout.flush()
    sys.stderr.flush()
    time.sleep(0.5)  # mpiexec drops whatever it has not yet read when the job is aborted
    world.Abort(1)


def _meet(purpose: str) -> Any:
    """Check that all ranks are here for the same exchange. A mismatch would hang, or mix data."""
    world = _world()
    for rank, theirs in enumerate(world.allgather(purpose)):
        if theirs != purpose:
            raise RuntimeError(
                f"rank {world.rank} {purpose}, but rank {rank} {theirs}. "
                "All ranks must make the same calls in the same order, "
                "and so take the same number of steps."
            )
    return world


def init_parallel_env() -> None:
    """Join the processes that ``mpiexec`` started, if it did. See :chapter:`21`.

    From then on, an uncaught exception on any rank ends the whole job, and the ranks of one
    machine divide its cores among them unless ``MINIGRAD_NUM_THREADS`` is set.

    Examples:
        >>> import minigrad as mg
        >>> mg.distributed.init_parallel_env()
        >>> mg.distributed.get_world_size()
        1
    """
    _world()


def get_rank() -> int:
    """Give this process's number. By custom, rank 0 alone prints and saves.

    Returns:
        From 0 to one less than the number of processes.

    Examples:
        >>> import minigrad as mg
        >>> mg.distributed.get_rank()
        0
    """
    return int(_world().rank) if _world() else 0


def get_world_size() -> int:
    """Count the processes.

    Returns:
        The n of ``mpiexec -n``, or 1.

    Examples:
        >>> import minigrad as mg
        >>> mg.distributed.get_world_size()
        1
    """
    return int(_world().size) if _world() else 1


class ReduceOp(enum.Enum):
    """How the ranks' values are combined: SUM, MAX, MIN, PROD, or AVG for the mean.

    AVG needs floats. Of bools, SUM and MAX mean "any", and MIN and PROD mean "all".

    Examples:
        >>> import minigrad as mg
        >>> [op.name for op in mg.distributed.ReduceOp]
        ['SUM', 'MAX', 'MIN', 'PROD', 'AVG']
    """

    SUM, MAX, MIN, PROD, AVG = range(5)


def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM) -> None:
    """Combine a tensor with those of all other ranks, and give each the result, in place.

    Args:
        tensor: Of one shape and dtype on every rank. Nothing is recorded.
        op: How to combine them.

    Examples:
        >>> import minigrad as mg
        >>> correct = mg.to_tensor(31)
        >>> mg.distributed.all_reduce(correct)
        >>> correct
        Tensor(31)
    """
    _check(tensor)
    _check_op(op, tensor)
    if _world():
        tensor.set_value(all_reduce_array(tensor.numpy(), op))


def all_reduce_array(array: np.ndarray[Any, Any], op: ReduceOp) -> np.ndarray[Any, Any]:
    """Combine a host array with those of the other ranks. There must be some."""
    from mpi4py import MPI

    world = _meet(f"is reducing {array.dtype}{list(array.shape)} by {op.name}")
    world.Allreduce(MPI.IN_PLACE, array, _mpi_op(op, array.dtype))
    return array / world.size if op is ReduceOp.AVG else array


def _mpi_op(op: ReduceOp, dtype: np.dtype[Any]) -> Any:
    from mpi4py import MPI

    if dtype.kind == "b":  # MPI does no arithmetic on bools
        return MPI.LOR if op in (ReduceOp.SUM, ReduceOp.MAX) else MPI.LAND
    return MPI.SUM if op is ReduceOp.AVG else getattr(MPI, op.name)


def reduce_scatter(
    tensor: Tensor, tensor_list: Sequence[Tensor] | Tensor, op: ReduceOp = ReduceOp.SUM
) -> None:
    """Combine all ranks' chunks, and give chunk k of the result to rank k. See :chapter:`28`.

    It sends half as much as ``all_reduce``. Nothing is recorded.

    Args:
        tensor: Overwritten with this rank's chunk of the result. It may be one of the inputs.
        tensor_list: A chunk for each rank, or one Tensor that joins them along axis 0. All chunks
            on all ranks have the shape and dtype of ``tensor``, so pad what does not divide evenly.
        op: How to combine them.

    Examples:
        >>> import minigrad as mg
        >>> ranks = mg.distributed.get_world_size()
        >>> gradient, mine = mg.ones([2 * ranks]), mg.zeros([2])
        >>> mg.distributed.reduce_scatter(mine, gradient.split(ranks))
        >>> mine
        Tensor([1., 1.])
    """
    _check(tensor)
    _check_op(op, tensor)
    _check_chunks(tensor_list, tensor)
    graph_break("the collective reduce_scatter")
    sources = [tensor_list] if isinstance(tensor_list, Tensor) else tensor_list
    array = np.concatenate([x.numpy() for x in sources], axis=None)
    if _world():
        world = _meet(f"is reduce-scattering chunks of {tensor.dtype}{tensor.shape} by {op.name}")
        mine = np.empty(tensor.size, tensor.dtype)
        world.Reduce_scatter_block(array, mine, _mpi_op(op, tensor.dtype))
        array = mine / world.size if op is ReduceOp.AVG else mine
    tensor.set_value(array.reshape(tensor.shape))


def all_gather(tensor_list: list[Tensor] | Tensor, tensor: Tensor) -> None:
    """Give every rank the chunks of all, in the order of the ranks. See :chapter:`28`.

    Nothing is recorded.

    Args:
        tensor_list: An empty list, which gets a new Tensor for each rank, on the device of
            ``tensor``. To reuse memory, give Tensors to overwrite: a list with one for each rank,
            or one that joins them along axis 0.
        tensor: This rank's chunk, of one shape and dtype on every rank.

    Examples:
        >>> import minigrad as mg
        >>> chunks = []
        >>> mg.distributed.all_gather(chunks, mg.to_tensor([1.0, 2.0]))
        >>> chunks
        [Tensor([1., 2.])]
    """
    if not isinstance(tensor, Tensor):
        raise TypeError(
            f"expected a Tensor to send, not {type(tensor).__name__}. "
            "The list comes first: all_gather(tensor_list, tensor)"
        )
    if not isinstance(tensor_list, list) or tensor_list:
        _check_chunks(tensor_list, tensor)
    graph_break("the collective all_gather")
    chunks = mine = tensor.numpy()[np.newaxis]
    if _world():
        chunks = np.empty([get_world_size(), *tensor.shape], tensor.dtype)
        _meet(f"is gathering chunks of {tensor.dtype}{tensor.shape}").Allgather(mine, chunks)
    if isinstance(tensor_list, Tensor):
        tensor_list.set_value(chunks.reshape(tensor_list.shape))
    elif tensor_list:
        for target, chunk in zip(tensor_list, chunks, strict=True):
            target.set_value(chunk)
    else:
        tensor_list.extend(to_tensor(chunk, tensor.dtype, tensor.place) for chunk in chunks)


def broadcast(tensor: Tensor, src: int) -> None:
    """Copy one rank's tensor to all the others, in place.

    Args:
        tensor: Of one shape and dtype on every rank. Nothing is recorded.
        src: The rank whose values are kept.

    Examples:
        >>> import minigrad as mg
        >>> x = mg.to_tensor([1.0, 2.0])
        >>> mg.distributed.broadcast(x, src=0)
        >>> x
        Tensor([1., 2.])
    """
    _check(tensor)
    if src not in range(get_world_size()):
        raise ValueError(f"src must be a rank from 0 to {get_world_size() - 1}, not {src!r}")
    if _world():
        array = tensor.numpy()
        _meet(f"is broadcasting {array.dtype}{tensor.shape} from rank {src}").Bcast(array, src)
        tensor.set_value(array)


def _check(tensor: Tensor) -> None:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"expected a Tensor to overwrite, not {type(tensor).__name__}")


def _check_op(op: ReduceOp, tensor: Tensor) -> None:
    if not isinstance(op, ReduceOp):
        raise TypeError(f"op must be a ReduceOp, such as ReduceOp.SUM, not {op!r}")
    if op is ReduceOp.AVG and tensor.dtype.kind != "f":
        raise TypeError(f"AVG cannot combine {tensor.dtype}; cast the tensor first")


def _check_chunks(chunks: Sequence[Tensor] | Tensor, tensor: Tensor) -> None:
    """Check that there is a chunk like ``tensor`` for each rank. MPI would read past the end."""
    ranks, shape = get_world_size(), tensor.shape
    if isinstance(chunks, Tensor):
        named = {"tensor_list": chunks}
        shape = [ranks * shape[0], *shape[1:]] if shape else [ranks]
    elif not isinstance(chunks, list | tuple):
        raise TypeError(f"tensor_list must be a list or a Tensor, not {type(chunks).__name__}")
    elif len(chunks) != ranks:
        raise ValueError(
            f"tensor_list has length {len(chunks)}, but the world size is {ranks}. "
            "It needs one chunk for each rank."
        )
    else:
        named = {f"tensor_list[{rank}]": chunk for rank, chunk in enumerate(chunks)}
    for name, x in named.items():
        if not isinstance(x, Tensor):
            raise TypeError(f"{name} must be a Tensor, not {type(x).__name__}")
        if x.dtype != tensor.dtype:
            raise TypeError(f"{name} is {x.dtype}, but tensor is {tensor.dtype}; cast one of them")
        if x.shape != shape:
            raise ValueError(
                f"{name} has shape {x.shape}, but must have {shape}, since tensor has "
                f"{tensor.shape}. Chunks are of one size: pad what does not divide evenly."
            )
