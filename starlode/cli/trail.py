"""The queries that led to this terminal's last one, so that the next command can step on from it."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from starlode.cube.query import Query
from starlode.warehouse.errors import UsageError

SESSION_VARIABLE = "STARLODE_SESSION"

_MAX_STEPS = 100
_KEPT_SECONDS = 30 * 24 * 3600


class Step(msgspec.Struct, frozen=True):
    query: Query
    snapshot: int | None = None  # if an earlier one was asked for


class Trail:
    """Kept in the user's own state folder: a project may be shared, or read-only."""

    def __init__(self, project: Path) -> None:
        home = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.local/state"
        name = hashlib.sha256(os.fsencode(f"{project}\n{_terminal()}")).hexdigest()[:32]
        self._path = Path(home).expanduser() / "starlode" / "trails" / f"{name}.json"

    def read(self) -> list[Step]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=list[Step])
        except (OSError, msgspec.DecodeError):
            return []

    def last(self) -> Step:
        if steps := self.read():
            return steps[-1]
        raise UsageError(
            "This terminal has no last query to step on from.", hint="Start with `starlode query MEASURE`."
        )

    def add(self, step: Step) -> None:
        steps = self.read()
        if not steps:
            self._forget_old_terminals()
        self.write(steps if steps[-1:] == [step] else [*steps, step])

    def write(self, steps: list[Step]) -> None:
        """Where nothing can be written a query still works, and there is no stepping on from it."""
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = self._path.with_suffix(f".{os.getpid()}")
            draft.write_bytes(msgspec.json.encode(steps[-_MAX_STEPS:]))
            draft.replace(self._path)

    def _forget_old_terminals(self) -> None:
        with suppress(OSError):
            for path in self._path.parent.iterdir():
                if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    path.unlink()


def _terminal() -> str:
    """The processes of one terminal share a session, also in pipes and scripts. Without one, a parent."""
    if named := os.environ.get(SESSION_VARIABLE):
        return named
    if hasattr(os, "getsid") and os.getsid(0) != os.getpid():
        return str(os.getsid(0))
    return str(os.getppid())
