"""Training on many processes: the collectives, and data parallelism, which is made of them.

MPI starts the processes and carries the messages. In a single process nothing is sent, and MPI
need not be installed.
"""

from minigrad import _hints
from minigrad.distributed.collectives import (
    ReduceOp,
    all_gather,
    all_reduce,
    broadcast,
    get_rank,
    get_world_size,
    init_parallel_env,
    reduce_scatter,
)
from minigrad.distributed.parallel import DataParallel
from minigrad.distributed.parallel import average_for_step as average_for_step
from minigrad.distributed.parallel import average_gradients as average_gradients
from minigrad.distributed.parallel import no_averaging as no_averaging

__all__ = [
    "DataParallel",
    "ReduceOp",
    "all_gather",
    "all_reduce",
    "broadcast",
    "get_rank",
    "get_world_size",
    "init_parallel_env",
    "reduce_scatter",
]

_hints.attach(__name__)
