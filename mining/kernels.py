"""What every miner's numba kernels share: how they are compiled, run on all cores and stopped."""

import gc
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar, cast

import numba
import numpy as np
import pyarrow as pa
from numba.core import event
from numpy.typing import DTypeLike, NDArray

from starlode.mining.footprint import hidden
from starlode.mining.intrinsics import empty
from starlode.warehouse.progress import note, progress

with hidden("scipy.linalg"):  # which numba would import, only to learn that it could multiply matrices
    import numba.np.arraymath

Array = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_VALUES_WORTH_A_THREAD = 250_000
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, and its machine code is cached on disk.

    No kernel may call itself: numba cannot reliably load a recursive function from its cache.
    """
    return cast(F, numba.njit(function, nogil=True, cache=True, _nrt=True, **_OPTIONS))


def stage(function: F) -> F:
    """Compile a function that only kernels call, and that may allocate arrays."""
    return cast(F, numba.njit(function, no_cpython_wrapper=True, _nrt=True, **_OPTIONS))


def step(function: F) -> F:
    """Compile a function of a kernel's inner loop. It may neither allocate nor return an array.

    In return it does without reference counts, each of which is an atomic write to memory that
    the threads share.
    """
    return cast(F, numba.njit(function, no_cpython_wrapper=True, _nrt=False, forceinline=True, **_OPTIONS))


@stage
def with_room(array: Array, needed: int) -> Array:
    """`array`, or a longer copy of it if it holds fewer than `needed` elements."""
    if needed <= len(array):
        return array
    longer = empty(2 * needed, array.dtype)
    for index in range(len(array)):
        longer[index] = array[index]
    return longer


class Budget:
    """A limit on the results of tasks that run at once, and the means to stop them.

    Each task keeps its running total in its own slot of `spent` and gives up once `exhausted`.
    The last slot starts at minus the limit, so that the sum of all is the excess.
    """

    def __init__(self, tasks: int, limit: float) -> None:
        self.spent = np.zeros(tasks + 1)
        self.spent[-1] = -limit

    @property
    def exceeded(self) -> bool:
        return bool(self.spent.sum() > 0)

    def cancel(self) -> None:
        self.spent[-1] = np.inf


@step
def exhausted(spent: Array) -> bool:
    excess = 0.0
    for slot in range(len(spent)):
        excess += spent[slot]
    return excess > 0


def on_all_cores(
    work: Callable[[T], R], tasks: Sequence[T], *, budget: Budget | None = None, alone: bool = False
) -> list[R]:
    """The result of `work` for each task, in order. Work too slight to be worth a thread is done `alone`.

    The calling thread only waits, so Ctrl-C reaches it at once. It then drops the tasks that have
    not begun and ends the others by cancelling their `budget`.
    """
    if alone or not tasks or (len(tasks) == 1 and budget is None):
        return [work(task) for task in tasks]
    waiting = list(enumerate(tasks))[::-1]
    results: dict[int, R] = {}

    def serve() -> None:
        while True:
            try:
                place, task = waiting.pop()
            except IndexError:
                return
            results[place] = work(task)
            shown.advance()

    with progress("step", len(tasks)) as shown:
        servers = [_threads(os.getpid()).submit(serve) for _ in range(min(CORES, len(tasks)))]
        try:
            for served in wait(servers, return_when=FIRST_EXCEPTION).done:
                served.result()
        except BaseException:
            waiting.clear()
            if budget is not None:
                budget.cancel()
            wait(servers)
            raise
    return [results[place] for place in range(len(tasks))]


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """Threads are reused, but not by a forked `process`. There is always another, so tasks may nest."""
    return ThreadPoolExecutor(sys.maxsize, "starlode-mining")


def allocate(length: int, kind: DTypeLike, *, zeroed: bool = False) -> Array:
    """An array whose elements are yet to be written, or else `zeroed`.

    It comes from Arrow's pool, which takes memory in large pages and reuses it. With numpy's own, a
    third of a short job goes on page faults.
    """
    memory = pa.allocate_buffer(length * np.dtype(kind).itemsize)
    if zeroed:
        np.frombuffer(memory, np.uint8).fill(0)
    return np.frombuffer(memory, kind)


def mapped(write: Callable[[Array, Array], object], values: Array, kind: DTypeLike) -> Array:
    """An array as long as `values`, filled piece by piece on all cores by `write(piece, its values)`."""
    filled = allocate(len(values), kind)
    pieces = [slice(*span) for span in spans(len(values), least=_VALUES_WORTH_A_THREAD, most=CORES)]
    on_all_cores(lambda piece: write(filled[piece], values[piece]), pieces)
    return filled


def spans(total: int, *, least: int, most: int = 4 * CORES) -> list[tuple[int, int]]:
    """`range(total)` cut into at most `most` even parts, none shorter than `least` unless it is alone."""
    parts = max(1, min(most, total // least))
    return list(pairwise(total * part // parts for part in range(parts + 1)))


class _Compiling(event.Listener):  # type: ignore[misc]
    """While a kernel that is not in the cache compiles: explain the wait, once, and collect no garbage."""

    is_explained = False
    pausing: Any = None  # the dispatcher for which collection is off

    def on_start(self, compiling: Any) -> None:
        dispatcher = compiling.data["dispatcher"]
        if not dispatcher.__module__.startswith(__package__):
            return
        if not self.is_explained:
            self.is_explained = True
            note("Compiling the miner. Each part of it is compiled once, when this machine first needs it.")
        if gc.isenabled():
            self.pausing = dispatcher
            gc.disable()

    def on_end(self, compiling: Any) -> None:
        if compiling.data["dispatcher"] is self.pausing:
            self.pausing = None
            gc.enable()


event.register("numba:compile", _Compiling())
