"""Running a load's independent steps side by side. A small query uses one core, and leaves the rest idle."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent import futures
from typing import TypeVar

from starlode.warehouse.connection import Connection, cursor

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_MOST = 4  # each may hold a source's rows in memory
_POLL_SECONDS = 0.05


class Workers:
    """Each thread has its own connection to the one database."""

    def __init__(self, connection: Connection, most: int = _MOST) -> None:
        self._main, self._most = connection, most
        self._local = threading.local()

    @property
    def connection(self) -> Connection:
        own: Connection = getattr(self._local, "connection", self._main)
        return own

    def map(self, job: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """If jobs fail, the error is that of the first in order, as it would be without threads."""
        count = min(len(items), os.cpu_count() or 1, self._most)
        if count < 2 or self.connection is not self._main:
            return [job(item) for item in items]
        connections = [cursor(self._main) for _ in range(count)]
        free = list(connections)
        with futures.ThreadPoolExecutor(count, initializer=self._adopt, initargs=(free,)) as pool:
            pending = [pool.submit(job, item) for item in items]
            try:
                return [future.result() for future in pending]
            finally:
                running = [future for future in pending if not future.cancel()]
                # One interrupt may fall between two queries, so it is repeated until the job ends.
                while not all(future.done() for future in running):
                    for connection in connections:
                        connection.interrupt()
                    futures.wait(running, _POLL_SECONDS)
                for connection in connections:
                    connection.close()

    def _adopt(self, free: list[Connection]) -> None:
        self._local.connection = free.pop()
