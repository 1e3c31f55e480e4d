"""A project's store, as its readers see it.

    store/current                   the current snapshot's number and time; replacing it is the commit
    store/snapshots/000012.json     a manifest; one numbered above the current one was never committed
    store/*/000012-8f3a9c1e.parquet a file, named for the snapshot that wrote it
    store/checked                   which files were found to match their checksums, and when
    store/views/                    what keeps warehouse.duckdb in step
    store/.work/                    the running load's scratch space
    store/.lock                     held by the one writer

Readers take no lock: nothing that a committed manifest names is ever changed.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from starlode.warehouse.errors import BusyError, StoreError, UsageError
from starlode.warehouse.progress import progress
from starlode.warehouse.store.manifest import FORMAT_VERSION, Manifest, is_whole
from starlode.warehouse.store.snapshot import DamageError, Snapshot

if TYPE_CHECKING:
    from starlode.warehouse.store.draft import Draft

STORE_FOLDER = "store"

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    """What the manifests of all format versions have in common."""

    format_version: int


class Store:
    """The snapshots of one project."""

    def __init__(self, project: Path) -> None:
        self.project = project.resolve()
        self.folder = self.project / STORE_FOLDER
        self.pointer = self.folder / "current"
        self.manifests = self.folder / "snapshots"
        self.scratch = self.folder / ".work"
        self._seen: tuple[bytes, Snapshot | None] = (b"", None)

    def current(self) -> Snapshot | None:
        """The latest snapshot: the same object for as long as it stays the latest."""
        pointer = self._read_pointer()
        seen, snapshot = self._seen
        if pointer != seen:
            number = self._number_in(pointer)
            snapshot = self.read(number) if number else None
            # With a wrong digit it would name an old snapshot, and the next load would clear the later ones.
            if pointer.split()[1:] not in ([], [snapshot and snapshot.manifest.created_at.encode()]):
                raise self._bad_pointer("is damaged")
            self._seen = pointer, snapshot
        return snapshot

    def current_id(self) -> int:
        """The latest snapshot's number, or 0 before the first load."""
        return self._number_in(self._read_pointer())

    def ids(self) -> list[int]:
        """The numbers of the kept snapshots, oldest first."""
        latest = self.current_id()
        return [number for number in self.manifest_ids() if number <= latest]

    def snapshot(self, id: int) -> Snapshot:
        if id not in (kept := self.ids()):
            hint = f"Those kept are {kept[0]} to {kept[-1]}: see `starlode history`." if kept else None
            raise UsageError(f"There is no snapshot {id}.", hint=hint or "Run `starlode load`.")
        return self.read(id)

    def begin(self, *, wait: float = 0, repairing: bool = False) -> AbstractContextManager["Draft"]:
        """Take the one lock, waiting up to `wait` seconds for it, and start the next snapshot.

        Unless `repairing`, the current snapshot has to be intact. One that cannot be read is then no parent.
        """
        from starlode.warehouse.store.draft import begin

        return begin(self, wait, repairing)

    def manifest_path(self, id: int) -> Path:
        return self.manifests / f"{id:06}.json"

    def manifest_ids(self) -> list[int]:
        return sorted(int(path.stem) for path in self.manifests.glob("*.json") if path.stem.isdecimal())

    def _read_pointer(self) -> bytes:
        try:
            descriptor = os.open(self.pointer, os.O_RDONLY)  # a third of the cost of a file object
            try:
                return os.read(descriptor, 256) or b"empty"
            finally:
                os.close(descriptor)
        except (FileNotFoundError, NotADirectoryError):
            # The first load writes the pointer before any manifest, so it is lost and not merely unborn.
            if self.manifest_ids() and not self.pointer.exists():
                raise self._bad_pointer("is missing") from None
            return b"0"
        except OSError as error:
            raise StoreError(f"Cannot read {self.pointer}: {error.strerror}.") from None

    def _number_in(self, pointer: bytes) -> int:
        number = pointer.partition(b" ")[0].strip()
        if not number.isdigit():
            raise self._bad_pointer("is damaged")
        return int(number)

    def _bad_pointer(self, problem: str) -> StoreError:
        latest = max(self.manifest_ids(), default=0)
        return StoreError(
            f"{self.pointer}, which names the current snapshot, {problem}.",
            hint=f"To go on from the latest snapshot, write {latest} into that file.",
        )

    def read(self, id: int) -> Snapshot:
        """The snapshot of a number from `ids`."""
        return Snapshot(self.folder, self.decode(id, Manifest))

    def decode(self, id: int, shape: type[T]) -> T:
        """A manifest, or the part of it that `shape` has."""
        path = self.manifest_path(id)
        try:
            text = path.read_bytes()
            version = msgspec.json.decode(text, type=_Versioned).format_version
            if version > FORMAT_VERSION:
                raise StoreError(
                    f"This warehouse has format {version}, and this Starlode reads up to {FORMAT_VERSION}.",
                    hint="Upgrade Starlode.",
                )
            if not is_whole(text):
                raise DamageError(f"{path} is damaged: it does not match its checksum.")
            return msgspec.json.decode(text, type=shape)
        except OSError as error:
            raise DamageError(f"Cannot read {path}: {error.strerror}.") from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise DamageError(f"{path} is damaged: {error}.") from None


@contextmanager
def locked(path: Path, wait: float) -> Iterator[None]:
    """Hold the lock at `path`. The system frees it when its holder ends, however that happens."""
    import filelock

    lock = filelock.FileLock(path)
    try:
        with progress("Waiting for another load to finish"):
            lock.acquire(timeout=wait)
    except filelock.Timeout:
        hint = "Try again when it has finished, or wait for it with --wait."
        raise BusyError("Another load is running.", hint=hint) from None
    try:
        yield
    finally:
        lock.release()
