"""Measure minigrad against PyTorch on this machine: python -m tests.benchmarks [ROW ...]

Each library runs in a process of its own, with the same number of threads, in alternating bursts.
Their results must agree before anything is timed. Close other programs first.
With --gpu, the rows are those of `minigrad doctor --gpu`, against cuDNN.
"""

import argparse
import importlib.util
import os
import sys
from pathlib import Path

from minigrad_kernels import blas
from tests.benchmarks import gpu, report
from tests.benchmarks.rows import MEAN_OF, ROWS

THREAD_VARIABLES = ["MINIGRAD_NUM_THREADS", "OMP_NUM_THREADS", *blas.THREAD_VARIABLES]


def parse_arguments():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"names, or how they begin: {', '.join(ROWS)}")
    parser.add_argument("--rounds", type=int, default=8, help="bursts for each side (default: 8)")
    parser.add_argument("--threads", type=int, help="for both sides (default: every core)")
    parser.add_argument("--out", type=Path, default=Path("build/benchmarks"), help="a folder")
    parser.add_argument("--gpu", action="store_true", help=f"its rows are {'; '.join(gpu.ROWS)}")
    arguments = parser.parse_args()
    arguments.rows = [start.lower() for start in arguments.rows]
    names = gpu.ROWS if arguments.gpu else ROWS
    for start in arguments.rows:
        if not any(name.lower().startswith(start) for name in names):
            parser.error(f"no row's name begins with {start!r}; the rows are {'; '.join(names)}")
    if arguments.gpu and arguments.threads is not None:
        parser.error("--threads counts the CPU's threads, and does not go with --gpu")
    if arguments.rounds < 1 or (arguments.threads is not None and arguments.threads < 1):
        parser.error("--rounds and --threads must be at least 1")
    if not arguments.gpu and not importlib.util.find_spec("torch"):
        parser.error("the yardstick is PyTorch, which is not installed: run `pip install torch`")
    return arguments


def main():
    arguments = parse_arguments()
    if arguments.gpu:
        sys.exit(0 if gpu.run(arguments.rows, arguments.rounds, arguments.out) else 1)
    for variable in [*THREAD_VARIABLES, "MINIGRAD_BACKEND"]:
        os.environ.pop(variable, None)
    if arguments.threads:
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(arguments.threads)))
    arguments.out.mkdir(parents=True, exist_ok=True)

    heading = f"{report.machine()}\n\n{report.HEADER}"
    print(heading, flush=True)
    results = {}
    for name, row in ROWS.items():
        if name.startswith(tuple(arguments.rows) or ""):
            results[name] = report.result(row, *row.measure(arguments.rounds))
            print(report.line(results[name]), flush=True)
            if name == MEAN_OF[-1] and results.keys() >= set(MEAN_OF):
                results["mean"] = report.summary(results)
                print(report.line(results["mean"]), flush=True)

    table = "\n".join([heading, *map(report.line, results.values()), ""])
    (arguments.out / "results.md").write_text(table, encoding="utf-8")
    if against_torch := [result for result in results.values() if result.yardstick == "PyTorch"]:
        report.plot(against_torch, arguments.out / "results.png")
    print(f"\nSaved in {arguments.out}")


if __name__ == "__main__":
    main()
