"""What a session is running now, so that another thread can stop it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from starlode.server.errors import FatalError, SqlError, State
from starlode.warehouse.connection import Connection


class Activity:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._deadline: float | None = None  # while a statement runs
        self._connection: Connection | None = None
        self._stopped: SqlError | None = None
        self.ended: FatalError | None = None

    @contextmanager
    def running(self, seconds: float) -> Iterator[None]:
        """The work on one statement. If it was stopped, the reason takes the place of any error."""
        with self._lock:
            self._deadline, self._stopped = time.monotonic() + seconds, self.ended
        try:
            self.check()
            yield
        except Exception:
            self.check()
            raise
        finally:
            with self._lock:
                self._deadline = self._connection = self._stopped = None

    def watch(self, connection: Connection) -> None:
        """Name the connection on which the statement is about to work."""
        with self._lock:
            self._connection = connection
        self.check()

    def check(self) -> None:
        if self._stopped:
            raise self._stopped from None

    def stop(self, reason: SqlError) -> None:
        with self._lock:
            self._stop(reason)

    def end(self, reason: FatalError) -> None:
        self.ended = self.ended or reason
        self.stop(reason)

    def enforce(self) -> bool:
        """Stop a statement that is overdue. Returns whether one is running.

        It is called again and again, since DuckDB forgets an interrupt that comes before its query starts.
        """
        with self._lock:
            if self._deadline and (self._stopped or time.monotonic() > self._deadline):
                self._stop(SqlError(State.QUERY_CANCELED, "canceling statement due to statement timeout"))
            return self._deadline is not None

    def _stop(self, reason: SqlError) -> None:
        if self._deadline:
            self._stopped = self._stopped or reason
            if self._connection:
                self._connection.interrupt()
