"""Deleting what no reader can need. Only the holder of the lock does, and only files named as ours are."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from starlode.warehouse.store.store import Store

_DATA_FILE = re.compile(r"(\d{6,})-[0-9a-f]{12}\.parquet")


def data_file_name(snapshot_id: int) -> str:
    return f"{snapshot_id:06}-{os.urandom(6).hex()}.parquet"


def clear_uncommitted(store: Store) -> None:
    """Delete all that a draft wrote without committing it.

    A draft's scratch folder is made first and deleted last, so without one there is nothing to find.
    """
    if not store.scratch.exists():
        return
    latest = store.current_id()
    for number in store.manifest_ids():
        if number > latest:
            store.manifest_path(number).unlink()
    for folder, name, written_by in _data_files(store):
        if written_by > latest:
            Path(folder, name).unlink()
    shutil.rmtree(store.scratch)


def _data_files(store: Store) -> Iterator[tuple[str, str, int]]:
    """The folder and name of each data file, and the number of the snapshot that wrote it."""
    for folder, _, names in os.walk(store.folder):
        for name in names:
            if ours := _DATA_FILE.fullmatch(name):
                yield folder, name, int(ours[1])
