"""What every miner's numba kernels share: how they are compiled, run on all cores and stopped."""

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
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

from starlode.warehouse.progress import note, progress

Array = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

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


def _popcount(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


def _lowest_bit(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, False))

    return word(word), generate


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # to be read, kept in every cache, as data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(hint.type for hint in hints)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *hints])
        return context.get_dummy_value()

    return numba.void(array, index), generate


prefetch: Callable[[Array, Any], None] = intrinsic(_prefetch)  # starts loading an element into the cache
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]  # to a kernel, just an integer
popcount: Callable[[int], int] = intrinsic(_popcount)
lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)


@stage
def with_room(array: Array, needed: int) -> Array:
    """`array`, or a longer copy of it if it holds fewer than `needed` elements."""
    if needed <= len(array):
        return array
    longer = np.empty(2 * needed, array.dtype)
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


def allocate(length: int, kind: DTypeLike) -> Array:
    """An array whose elements are yet to be written.

    It comes from Arrow's pool, which takes memory in large pages and reuses it. With numpy's own, a
    third of a short job goes on page faults.
    """
    return np.frombuffer(pa.allocate_buffer(length * np.dtype(kind).itemsize), kind)


def spans(total: int, *, least: int, most: int = 4 * CORES) -> list[tuple[int, int]]:
    """`range(total)` cut into at most `most` even parts, none shorter than `least` unless it is alone."""
    parts = max(1, min(most, total // least))
    return list(pairwise(total * part // parts for part in range(parts + 1)))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when a kernel is not in the cache."""

    given = False

    def on_start(self, compiling: Any) -> None:
        if not self.given and compiling.data["dispatcher"].__module__.startswith(__package__):
            self.given = True
            note("Compiling the miner for this machine; later runs skip this.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
