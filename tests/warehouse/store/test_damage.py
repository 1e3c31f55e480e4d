"""A store that is not as it was left gives the right answer or a clear error, and loses nothing more."""

import os
import shlex
import shutil
import time
import zlib
from types import SimpleNamespace

import psycopg
import pytest

import starlode
from starlode.api import snapshots
from starlode.cli.main import main
from starlode.server.users import Users
from starlode.warehouse.sql.database import Database
from starlode.warehouse.store import checksums
from tests.server.shop import PASSWORD, address, serving
from tests.warehouse.store.building import commit, count, stored_files
from tests.web.test_pages import visitor

COMMANDS = (
    *("query revenue", "sql 'FROM sales'", "drill-through sales", "describe", "quality", "aggregates"),
    *("status", "load", "export out.duckdb", "serve --port 0", "explore --port 0"),
    "mine itemsets --basket date.day --item product",
)


def fact_file(wh):
    [file] = wh.store.current().manifest.tables["fact_sales"].files
    return wh.store.folder / file.path


def flip_a_bit(path, *, decay=False):
    """In `decay` the file's time stays as it was, as when the disk is at fault."""
    before, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + (0 if decay else 10**10)))


def make_newer(wh):
    wh.store.manifest_path(wh.store.current_id()).write_text('{"format_version": 99, "tables": "new"}')


HARMS = {
    "lost": (lambda wh: fact_file(wh).unlink(), "parquet, a file of snapshot 2, is missing"),
    "cut": (lambda wh: fact_file(wh).write_bytes(b"PAR1"), "parquet, a file of snapshot 2, is damaged"),
    "flipped": (lambda wh: flip_a_bit(fact_file(wh)), "parquet, a file of snapshot 2, is damaged"),
    "manifest": (lambda wh: flip_a_bit(wh.store.manifest_path(2)), "000002.json is damaged"),
    "newer": (make_newer, "has format 99"),
}


@pytest.mark.parametrize(("harm", "message"), HARMS.values(), ids=HARMS)
def test_every_way_in_names_the_harm_and_adds_none(wh, harm, message, capsys, caplog, monkeypatch):
    monkeypatch.chdir(wh.project)
    monkeypatch.setenv("XDG_STATE_HOME", str(wh.project))
    Users(wh.project).add("ann", PASSWORD)
    with serving(starlode.open(wh.project)) as server, psycopg.connect(**address(server)) as client:
        explorer = visitor(starlode.open(wh.project))
        commit(wh, 5)
        harm(wh)
        with pytest.raises(psycopg.Error, match="The warehouse cannot be read"):
            client.execute("SELECT count(*) FROM sales")
    assert message in caplog.text
    assert message in explorer.get("/", follow_redirects=True).text
    before = stored_files(wh)
    for command in COMMANDS:
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command))
        rows, errors = capsys.readouterr()
        assert (stop.value.code, rows) == (1, ""), command
        assert message in errors, command
    assert stored_files(wh) == before
    assert count(starlode.open(wh.project, snapshot=1)) == 3


def test_a_newer_format_is_not_rolled_back_as_if_it_were_damage(wh):
    commit(wh, 5)
    make_newer(wh)
    for use in (starlode.open(wh.project).rollback, starlode.open(wh.project).history):
        with pytest.raises(starlode.StoreError, match="Upgrade"):
            use()


def test_the_checksum_is_that_of_gzip_and_a_restored_file_is_accepted(wh):
    path, [file] = fact_file(wh), wh.snapshot().manifest.tables["fact_sales"].files
    backup = path.read_bytes()
    assert file.checksum == zlib.crc32(backup)
    flip_a_bit(path)
    with pytest.raises(starlode.StoreError, match="backup"):
        count(starlode.open(wh.project))
    path.write_bytes(backup)
    assert count(starlode.open(wh.project)) == 3


@pytest.mark.parametrize("record", ["checked", "no/such/place"])
def test_a_copy_is_read_through_once_even_where_that_cannot_be_recorded(wh, tmp_path, monkeypatch, record):
    read, checksum = [], checksums.checksum
    monkeypatch.setattr(checksums, "checksum", lambda path: read.append(path) or checksum(path))
    assert (count(wh), read) == (3, [])
    monkeypatch.setattr(checksums, "_RECORD", record)
    copy = shutil.copytree(wh.project, tmp_path / "copy")
    assert count(starlode.open(copy)) == count(starlode.open(copy)) == 3
    assert sorted(read) == sorted(copy.rglob("0*.parquet"))


def test_decay_is_found_by_status_and_from_then_on_by_every_reader(wh, monkeypatch):
    assert count(wh) == 3
    flip_a_bit(fact_file(wh), decay=True)
    monkeypatch.setattr(snapshots, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 11))
    for use in (starlode.open(wh.project).status, starlode.open(wh.project).snapshot, wh.snapshot):
        with pytest.raises(starlode.StoreError, match="is damaged"):
            use()


def test_decay_is_found_by_a_load_within_a_week(wh, monkeypatch):
    flip_a_bit(fact_file(wh), decay=True)
    monkeypatch.setattr(checksums, "time", SimpleNamespace(time=lambda: time.time() + 8 * 86_400))
    with pytest.raises(starlode.StoreError, match="is damaged"), wh.store.begin():
        pass


def test_a_load_that_replaces_a_decayed_file_is_not_committed(wh):
    flip_a_bit(fact_file(wh), decay=True)
    with pytest.raises(starlode.StoreError, match="is damaged"):
        commit(wh, 5)
    assert wh.store.ids() == [1]


def test_damage_after_the_check_that_spoils_a_files_structure_is_a_store_error_too(wh):
    database, path = Database(wh.snapshot()), fact_file(wh)
    path.write_bytes(bytes(path.stat().st_size))
    with pytest.raises(starlode.StoreError, match=f"(?s){path.name}.*starlode status"):
        database.query("FROM sales").rows()


@pytest.mark.parametrize("text", [None, "", "garbage", "1 {time}", "0 {time}"])
def test_a_lost_pointer_is_never_taken_for_an_earlier_or_an_empty_store(wh, text):
    commit(wh, 5)
    made = wh.snapshot().manifest.created_at
    wh.store.pointer.unlink() if text is None else wh.store.pointer.write_text(text.format(time=made))
    before = stored_files(wh)
    with pytest.raises(starlode.StoreError, match="write 2 into"):
        commit(starlode.open(wh.project), 1)
    assert stored_files(wh) == before
    wh.store.pointer.write_text("2\n")
    assert count(starlode.open(wh.project)) == 5
