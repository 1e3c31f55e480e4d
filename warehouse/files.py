"""Writing a file so that it is whole or absent, whenever the process or the machine stops."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from starlode.warehouse.errors import UsageError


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
