"""Deleting what no reader can need. Only the holder of the lock does, and only files named as ours are."""

import datetime as dt
import os
import re
import shutil
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import msgspec

from starlode.warehouse.errors import StoreError
from starlode.warehouse.files import sync
from starlode.warehouse.model.checks import duration
from starlode.warehouse.store.manifest import Manifest, Saved, Table
from starlode.warehouse.store.snapshot import DamageError
from starlode.warehouse.store.store import Store

_DATA_FILE = re.compile(r"(\d{6,})-[0-9a-f]{12}\.parquet")


class _Contents(msgspec.Struct):
    """The part of a manifest that clearing needs."""

    created_at: dt.datetime
    tables: dict[str, Table]
    saved: dict[str, Saved] = {}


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


def clear_expired(store: Store, current: Manifest) -> None:
    """Delete the snapshots that were replaced longer ago than the model keeps them, and then their files.

    Age counts from the replacement, so the snapshot that a query has just begun to read always stays.
    """
    kept = store.ids()
    now, span = dt.datetime.fromisoformat(current.created_at), duration(current.model.keep_snapshots)
    assert span is not None  # the model was checked
    expired = list(takewhile(lambda later: now - _contents(store, later).created_at > span, kept[1:]))
    if not expired:
        return
    named = set()
    for number in kept[len(expired) :]:
        contents = _contents(store, number)
        tables = (*contents.tables.values(), *(saved.table for saved in contents.saved.values()))
        named |= {file.path.rpartition("/")[2] for table in tables for file in table.files}
    for number in kept[: len(expired)]:
        store.manifest_path(number).unlink()
    sync(store.manifests)
    for folder, name, _ in _data_files(store):
        if name not in named:
            Path(folder, name).unlink()


def _contents(store: Store, number: int) -> _Contents:
    try:
        return store.decode(number, _Contents)
    except DamageError:
        path = store.manifest_path(number)
        raise StoreError(f"{path} is damaged. Delete it to give up that snapshot.") from None


def _data_files(store: Store) -> Iterator[tuple[str, str, int]]:
    """The folder and name of each data file, and the number of the snapshot that wrote it."""
    for folder, _, names in os.walk(store.folder):
        for name in names:
            if ours := _DATA_FILE.fullmatch(name):
                yield folder, name, int(ours[1])
