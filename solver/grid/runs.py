"""Lists of runs of consecutive cells, for the kernels that a CPU should do with SIMD.

Quadrants reloads an array's address after every store, so LLVM vectorises only loops that store to no array. Results
therefore go to a local buffer first. On a GPU a run is one cell, and the same code gives each cell a thread:

    for run in range(count(runs)):
        first, last = span(runs, run)
        results = buffer()
        for cell in range(first, last):
            results[cell - first] = ...
        store(results, target, first, last)

The inner loop must be free of branches: use `qd.select`, `both` and `either`. It must find its neighbours by the steps
of the run's first cell.
"""

from dataclasses import dataclass

import quadrants as qd

from ..runtime.kernels import Floats, Ints, Static, func, kernel, on_cpu, zeros
from .scan import CellList, list_starts, make_cell_list, make_list
from .tiling import Tiling


@dataclass(frozen=True)
class Runs:
    starts: CellList
    ends: Ints
    """Only on a CPU."""


def longest() -> int:
    return 32 if on_cpu() else 1


def make_runs(tiling: Tiling) -> Runs:
    return Runs(make_cell_list(tiling), tiling.array(qd.i32, int(on_cpu())))


def make_even_runs(length: int) -> Runs:
    """For `list_evenly`, up to that length."""
    return Runs(make_list(length // longest() + 1), zeros(qd.i32, on_cpu() * (length // longest() + 1)))


@func
def list_evenly(runs: Runs, length: int) -> None:
    """List all indices below a length."""
    size = qd.static(longest())
    runs.starts.count[0] = (length + size - 1) // size
    for run in range((length + size - 1) // size):
        runs.starts.cells[run] = size * run
        if qd.static(on_cpu()):
            runs.ends[run] = qd.min(size * (run + 1), length)


@kernel
def list_runs(values: Floats, least: float, length: int, runs: Runs) -> None:
    """List the cells whose value is at least `least`. No cell of the outer border may be one."""
    list_starts(values, least, length, runs.starts, qd.static(longest()))
    if qd.static(on_cpu()):
        for run in range(runs.starts.count[0]):
            end = runs.starts.cells[run] + 1
            while end & qd.static(longest() - 1) and values[end] >= least:
                end += 1
            runs.ends[run] = end


@func
def count(runs: Runs) -> int:
    return runs.starts.count[0]


@func
def span(runs: Runs, run: int) -> tuple[int, int]:
    first = runs.starts.cells[run]
    return first, runs.ends[run] if qd.static(on_cpu()) else first + 1


@func
def buffer() -> Static:
    return qd.Vector.zero(qd.f32, qd.static(longest()))


@func
def store(results: Static, target: Static, first: int, last: int) -> None:
    for index in range(first, last):
        target[index] = results[index - first]


@func
def largest(results: Static, length: int) -> float:
    """The largest magnitude in a buffer. They order like their bits, and only an integer maximum gets SIMD."""
    top = 0
    for k in range(length):
        top = qd.max(top, qd.bit_cast(results[k], qd.i32) & 0x7FFFFFFF)
    return qd.bit_cast(top, qd.f32)
