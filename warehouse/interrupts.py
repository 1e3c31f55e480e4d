"""Stopping DuckDB on Ctrl-C.

Python runs a signal's handler only between bytecodes, and DuckDB looks for one only between tasks, so
a long task would go on to its end. But the signal also writes a byte to the "wakeup" descriptor at
once. A thread waits for that byte and interrupts every open connection.
"""

import os
import signal
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import duckdb

_connections: weakref.WeakSet[duckdb.DuckDBPyConnection] = weakref.WeakSet()
_connections_lock = threading.Lock()


def stop_on_interrupt(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """Have Ctrl-C stop this connection's query inside `interruptible`. Each cursor needs its own call."""
    with _connections_lock:
        _connections.add(connection)
    return connection


@contextmanager
def interruptible() -> Iterator[None]:
    """Let Ctrl-C stop the block's queries at once, and be a KeyboardInterrupt as anywhere else."""
    ours = (
        os.name == "posix"
        and threading.current_thread() is threading.main_thread()
        and any(map(_is_interrupt, (signal.SIGINT, signal.SIGTERM)))
    )
    if ours and (theirs := signal.set_wakeup_fd(_wakeup_descriptor(os.getpid()))) != -1:
        signal.set_wakeup_fd(theirs)  # an enclosing block's, or an event loop's
        ours = False
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # what DuckDB makes of a KeyboardInterrupt that it saw first
            raise KeyboardInterrupt from None
        raise
    finally:
        if ours:
            signal.set_wakeup_fd(-1)


def _is_interrupt(number: int) -> bool:
    """Whether the signal raises KeyboardInterrupt. The `starlode` program has SIGTERM do so too."""
    return signal.getsignal(number) is signal.default_int_handler


@cache
def _wakeup_descriptor(process: int) -> int:
    """One for each `process`, since a fork does not inherit the thread."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    threading.Thread(target=_watch, args=(reading,), name="starlode-interrupts", daemon=True).start()
    return writing


def _watch(descriptor: int) -> None:
    while signals := os.read(descriptor, 64):
        if any(map(_is_interrupt, signals)):
            _interrupt_all()


def _interrupt_all() -> None:
    with _connections_lock:
        connections = list(_connections)
    for connection in connections:
        with suppress(duckdb.ConnectionException):  # it was closed
            connection.interrupt()
