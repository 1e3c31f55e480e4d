"""Noticing that a data file is not as it was written.

DuckDB neither writes nor checks Parquet's page checksums, so a flipped bit is mostly just another
number. The manifest therefore has a checksum of each file. To read every file for every query would
be too slow, so `store/checked` records which files were found whole and when. Such a finding holds until
the file is written to or replaced. The record is only a cache: without it, the files are read again.
"""

import os
import time
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from starlode.warehouse.files import replacing
from starlode.warehouse.progress import progress
from starlode.warehouse.store.manifest import DataFile

_RECORD = "checked"
_BLOCK_BYTES = 2**18

_Findings = dict[str, tuple[str, float]]  # for each file: its `_identity`, and when it was found whole

_unrecorded: dict[Path, _Findings] = {}  # for each store in which this process could not write


def checksum(path: Path) -> int:
    """The CRC-32 of a file, as gzip and zip compute it."""
    total = 0
    with path.open("rb", buffering=0) as file:
        while block := file.read(_BLOCK_BYTES):
            total = zlib.crc32(block, total)
    return total


def find_damage(folder: Path, files: Sequence[DataFile], trust_seconds: float) -> tuple[Path, str] | None:
    """The first bad file and what is wrong with it. One found whole within `trust_seconds` is not read."""
    recorded, now = _recorded(folder), time.time()
    findings = dict(recorded)
    try:
        with progress("Checking the store's files", len(files)) as task:
            for file in files:
                path = folder / file.path
                status = path.stat()
                if status.st_size != file.bytes:
                    return path, "is damaged"
                identity = _identity(status)
                known_as, checked_at = findings.pop(file.path, ("", now))
                if file.checksum is not None:
                    if known_as != identity or abs(now - checked_at) >= trust_seconds:
                        if checksum(path) != file.checksum:
                            return path, "is damaged"
                        checked_at = now
                    findings[file.path] = identity, checked_at
                task.advance()
    except OSError as error:
        return path, "is missing" if isinstance(error, FileNotFoundError) else "cannot be read"
    finally:
        if findings != recorded:
            _record(folder, findings)
    return None


def record_written(folder: Path, paths: Iterable[Path]) -> None:
    """Spare readers the check of files whose checksums were just taken."""
    now = time.time()
    written = {path.relative_to(folder).as_posix(): (_identity(path.stat()), now) for path in paths}
    _record(folder, _recorded(folder) | written)


def _identity(status: os.stat_result) -> str:
    """Changes when a file is written to, or a copy takes its place."""
    return f"{status.st_ino} {status.st_mtime_ns}"


def _recorded(folder: Path) -> _Findings:
    findings: _Findings = {}
    with suppress(OSError, ValueError):
        findings = msgspec.json.decode((folder / _RECORD).read_bytes(), type=_Findings)
    return findings | _unrecorded.get(folder, {})


def _record(folder: Path, findings: _Findings) -> None:
    kept = {name: finding for name, finding in findings.items() if os.access(f"{folder}/{name}", os.F_OK)}
    try:
        with replacing(folder / _RECORD) as path:
            path.write_bytes(msgspec.json.encode(kept))
        _unrecorded.pop(folder, None)
    except OSError:
        _unrecorded[folder] = kept
