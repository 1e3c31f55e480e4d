"""A transaction. Nothing can be written, so all that it has to undo is changes of settings."""

from starlode.server.errors import SqlError, State
from starlode.server.limits import MAX_SAVEPOINTS
from starlode.server.settings import Settings, Values


class Transaction:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._before = settings.values
        self._savepoints: list[tuple[str, Values]] = []
        self.is_open = False  # by BEGIN
        self.has_failed = False

    def end(self, *, commit: bool) -> bool:
        is_committed = commit and not self.has_failed
        self._before = self._settings.values.lasting() if is_committed else self._before
        self._settings.values = self._before
        self._savepoints, self.is_open, self.has_failed = [], False, False
        return is_committed

    def save(self, name: str) -> None:
        self._require_open()
        if len(self._savepoints) >= MAX_SAVEPOINTS:
            del self._savepoints[0]  # some drivers set one before each statement, and release none
        self._savepoints.append((name, self._settings.values))

    def release(self, name: str) -> None:
        del self._savepoints[self._position(name) :]

    def roll_back_to(self, name: str) -> None:
        del self._savepoints[self._position(name) + 1 :]
        self._settings.values, self.has_failed = self._savepoints[-1][1], False

    def _position(self, name: str) -> int:
        self._require_open()
        positions = [index for index, (own, _) in enumerate(self._savepoints) if own == name]
        if not positions:
            raise SqlError(State.INVALID_SAVEPOINT_SPECIFICATION, f'savepoint "{name}" does not exist')
        return positions[-1]

    def _require_open(self) -> None:
        if not self.is_open:
            raise SqlError(
                State.NO_ACTIVE_SQL_TRANSACTION, "savepoints can only be used in transaction blocks"
            )
