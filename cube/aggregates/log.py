"""The query log: which levels were asked of which fact, and which table answered.

It holds no members and no figures. A reader appends one line with one system call and takes no
lock, and a log that cannot be written is not an error.
"""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec

MAX_BYTES = 2 * 2**20  # then it replaces the one before, so what is no longer asked is forgotten

_NAMES = ("queries.log", "queries.log.1")


class Asked(msgspec.Struct, frozen=True, array_like=True):
    fact: str
    table: str
    needs: tuple[tuple[str, ...], ...] | None  # as routing gives them; None if only the fact can answer


def record(store: Path, asked: list[Asked]) -> None:
    path = store / _NAMES[0]
    with suppress(OSError):
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        try:
            os.write(descriptor, b"".join(msgspec.json.encode(entry) + b"\n" for entry in asked))
            is_full = os.lseek(descriptor, 0, os.SEEK_CUR) > MAX_BYTES
        finally:
            os.close(descriptor)
        if is_full:
            path.replace(store / _NAMES[1])


def read_log(store: Path) -> Counter[Asked]:
    lines: Counter[bytes] = Counter()
    for name in _NAMES:
        with suppress(OSError):
            lines.update((store / name).read_bytes().splitlines())
    found: Counter[Asked] = Counter()
    for line, count in lines.items():
        with suppress(ValueError):  # cut short by a full disk
            found[msgspec.json.decode(line, type=Asked)] += count
    return found
