"""Whether this machine has what an example says that it needs."""

import functools
import importlib.util
import os
import shutil
import sys

import minigrad as mg
from minigrad_kernels.sim import standin


@functools.cache
def is_here(need: str) -> bool:
    """Whether there is a GPU, MPI, a variable that is set, a platform, or a module."""
    kind, _, name = need.partition(":")
    if kind == "env":
        return name == "CPU" or bool(os.environ.get(name))
    if kind == "platform":
        return name in (sys.platform, os.name, sys.implementation.name)
    if need == "GPU":
        device = mg.get_device()
        try:
            mg.set_device("gpu")
        except RuntimeError:
            return False
        mg.set_device(device)
        return True
    if need == "MPI":
        path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
        return is_here("mpi4py") and shutil.which("mpiexec", path=path) is not None
    if need.partition(".")[0] == "numba" and not standin.has_numba():
        return False
    return importlib.util.find_spec(need) is not None
