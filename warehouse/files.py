"""Writing a file so that it is whole or absent, whenever the process or the machine stops."""

import atexit
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from starlode.warehouse.errors import StoreError, UsageError


def sync(path: Path) -> None:
    """Wait until a file's bytes, or a folder's names, are on the disk."""
    if sys.platform == "win32" and path.is_dir():
        return  # Windows cannot open a folder
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(target: Path, scratch: Path | None = None) -> Iterator[Path]:
    """A path to write, which takes the place of `target` if the block ends well.

    It lies in `scratch`, a folder on the same file system, or else beside `target`.
    """
    unfinished = (scratch or target.parent) / f".starlode-{os.urandom(6).hex()}{target.suffix}"
    try:
        yield unfinished
        if target.exists():
            unfinished.chmod(target.stat().st_mode & 0o777)
        sync(unfinished)
        unfinished.replace(target)
        sync(target.parent)
    finally:
        unfinished.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """`replacing` for a file that a user named: a failure is one of our errors."""
    try:
        with replacing(path.expanduser().resolve()) as unfinished:
            unfinished.touch()  # fails before any work is done
            yield unfinished
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}.") from None


def private_folder() -> Path:
    """This process's place for temporary files, which no other user can read."""
    try:
        folder = _private_name()
        folder.mkdir(mode=0o700, exist_ok=True)  # each time, since the system clears out old ones
    except OSError as error:
        hint = "Set TMPDIR to a folder that has room and may be written to."
        raise StoreError(f"There is no place for temporary files: {error.strerror}.", hint=hint) from None
    return folder


@cache
def _private_name() -> Path:
    folder = Path(tempfile.gettempdir(), f"starlode-{os.urandom(8).hex()}").resolve()

    @atexit.register
    def remove() -> None:
        with suppress(OSError):  # it is not empty while a fork of this process still uses it
            folder.rmdir()

    return folder


@contextmanager
def temporary_file() -> Iterator[Path]:
    """A path in the private folder, the only place where a connection that serves users' SQL may write."""
    path = private_folder() / os.urandom(8).hex()
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def check_target(path: Path) -> None:
    """Raise unless a user's `path` is a place for a file: a folder or a device must not be replaced."""
    path = path.expanduser()
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a file.", hint="Name a file to write.")
    if not path.resolve().parent.is_dir():
        raise UsageError(f"There is no folder {path.parent}.", hint="Make it first.")


def storable(value: str, kind: str) -> str:
    """SQL for `value`, of type `kind`, that Parquet holds exactly: DuckDB writes a HUGEINT as a DOUBLE."""
    exact = re.sub(r"\bU?HUGEINT\b", "DECIMAL(38, 0)", kind)
    return value if exact == kind else f"CAST({value} AS {exact})"
