import os
import shutil
import subprocess
import sys
import threading
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

import starlode
from starlode.warehouse.connection import reading
from starlode.warehouse.store.manifest import Table
from tests.waiting import PATIENCE
from tests.warehouse.store.building import commit, count, project, stage, stored_files, table


def test_reading_before_the_first_load_says_to_load(tmp_path):
    with pytest.raises(starlode.StoreError, match="starlode load"):
        project(tmp_path).snapshot()


def test_the_current_snapshot_is_one_object_until_a_commit(wh):
    first = wh.snapshot()
    assert wh.snapshot() is first
    commit(starlode.open(wh.project), 5)
    assert (first.id, wh.snapshot().id, count(wh)) == (1, 2, 5)


def test_a_store_that_was_deleted_and_loaded_again_is_not_taken_for_the_old_one(wh):
    assert count(wh) == 3
    shutil.rmtree(wh.store.folder)
    commit(starlode.open(wh.project), 8)
    assert (wh.snapshot().id, count(wh)) == (1, 8)


def test_an_earlier_snapshot_stays_readable(wh):
    commit(wh, 5)
    assert count(starlode.open(wh.project, snapshot=1)) == 3
    with pytest.raises(starlode.UsageError, match="kept are 1 to 2"):
        starlode.open(wh.project, snapshot=3).snapshot()


def test_a_draft_reads_its_own_files_which_nobody_else_sees(wh):
    before = stored_files(wh)
    with wh.store.begin() as draft:
        staged = stage(wh, draft, 7)
        assert len(draft.connection.execute(staged.select("fact_sales")).fetchall()) == 7
        assert count(wh) == 3
    assert stored_files(wh) == before


def test_a_file_that_the_manifest_does_not_name_is_not_kept(wh):
    with wh.store.begin() as draft:
        unused = draft.write("fact_sales", "SELECT 1 AS a")
        draft.commit(stage(wh, draft, 4))
    assert not (wh.store.folder / unused.path).exists()


def test_the_next_draft_clears_what_a_killed_one_left_and_nothing_of_a_users(wh):
    (wh.store.folder / "fact_sales" / "mine.parquet").write_text("a user's")
    before = stored_files(wh)
    script = """
import os, sys, starlode
store = starlode.open(sys.argv[1]).store
with store.begin() as draft:
    draft.write("fact_sales", "SELECT 1 AS a")
    store.manifest_path(draft.id).write_text("{")
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script, wh.project], check=False).returncode == 9
    assert (wh.store.ids(), count(wh)) == ([1], 3)
    assert len(stored_files(wh) - before) == 2
    with wh.store.begin():
        assert stored_files(wh) == before


def test_all_that_a_snapshot_needs_is_on_the_disk_before_the_pointer_names_it(tmp_path, monkeypatch):
    wh, synced = project(tmp_path), set()
    monkeypatch.setattr(os, "fsync", lambda file: synced.add((os.fstat(file).st_ino, wh.store.current_id())))
    commit(wh, 3)
    files = [wh.store.folder / file.path for file in wh.snapshot().manifest.files()]
    files += [wh.store.manifest_path(1), wh.store.pointer]
    needed = {*files, *(above for file in files for above in file.parents if above.is_relative_to(tmp_path))}
    assert {path for path in needed if (path.stat().st_ino, 0) not in synced} == set()
    assert (wh.store.folder.stat().st_ino, 1) in synced


def test_a_second_writer_is_refused_or_waits(wh):
    other = starlode.open(wh.project)
    parents = []

    def wait_and_write():
        with other.store.begin(wait=PATIENCE) as draft:
            parents.append(draft.parent.id)

    waiting = threading.Thread(target=wait_and_write)
    with wh.store.begin() as draft:
        with pytest.raises(starlode.BusyError), other.store.begin():
            pass
        waiting.start()
        draft.commit(stage(wh, draft, 4))
    waiting.join()
    assert parents == [2]


def test_date_ranges_leave_out_the_unknown_date(wh):
    rows = "SELECT * FROM (VALUES (0, 0), (20240301, 0), (20240105, 0)) AS t(sold, shipped)"
    with wh.store.begin() as draft:
        file = draft.write("t", rows, date_keys=["sold", "shipped"])
        assert pq.read_metadata(wh.store.folder / file.path).num_rows == file.rows == 3
    assert file.ranges == {"sold": (20240105, 20240301)}


def test_a_dictionary_is_given_up_past_the_limit(wh):
    with wh.store.begin() as draft:
        files = (
            draft.write("t", "SELECT range % 50 FROM range(5000)", dictionary_limit=n) for n in (None, 10)
        )
        columns = [pq.read_metadata(wh.store.folder / file.path).row_group(0).column(0) for file in files]
    assert [column.has_dictionary_page for column in columns] == [True, False]


def test_a_sum_of_integers_is_stored_exactly(wh):
    with wh.store.begin() as draft:
        sums = table(
            draft, "t", "SELECT sum(x) AS total, [sum(x)] AS listed FROM (SELECT 9007199254740993 AS x)"
        )
        assert draft.connection.execute(draft.select(sums)).fetchall() == [(2**53 + 1, [2**53 + 1])]


def test_files_of_narrower_types_are_read_with_the_tables(wh):
    with wh.store.begin() as draft:
        old = draft.write("t", "SELECT 1.5 AS amount, 7 AS invoice")
        new = draft.write("t", "SELECT 'C7' AS invoice, 1.125 AS amount, 1 AS added")
        columns = {"amount": "DECIMAL(18,3)", "invoice": "VARCHAR", "added": "INTEGER"}
        select = draft.select(Table(columns=columns, files=(old, new)))

        def rows(condition):
            return draft.connection.execute(f"FROM ({select}) WHERE {condition}").fetchall()

        assert rows("true") == [(Decimal("1.5"), "7", None), (Decimal("1.125"), "C7", 1)]
        assert rows("invoice < '8' AND amount > 1.499 AND added IS NULL") == [(Decimal("1.5"), "7", None)]
        [(_, plan)] = draft.connection.execute(
            f"EXPLAIN (FORMAT json) FROM ({select}) WHERE invoice = '7'"
        ).fetchall()
        assert '"Filters"' in plan and '"FILTER"' not in plan


def test_no_file_passes_through_a_type_that_suits_only_another(wh):
    with wh.store.begin() as draft:
        files = [
            draft.write("t", f"SELECT {value} AS code") for value in ("1.5", "9007199254740993", "1e0", "'x'")
        ]
        select = draft.select(Table(columns={"code": "VARCHAR", "added": "DATE"}, files=tuple(files)))
        assert draft.connection.execute(select).fetchall() == [
            (code, None) for code in ("1.5", "9007199254740993", "1.0", "x")
        ]


def test_a_table_without_files_has_its_types(wh):
    with wh.store.begin() as draft:
        columns = {"a b": "DECIMAL(18,2)", "day": "DATE"}
        assert draft.columns(draft.select(Table(columns=columns))) == columns


def test_a_draft_spills_inside_the_store_and_keeps_to_the_memory_limit(wh, monkeypatch):
    monkeypatch.setenv("STARLODE_MEMORY_LIMIT", "2GiB")
    with wh.store.begin() as draft:
        settings = "SELECT current_setting('memory_limit'), current_setting('temp_directory')"
        [(limit, folder)] = draft.connection.execute(settings).fetchall()
    assert limit == "1.0 GiB"
    assert folder.startswith(str(wh.store.folder))


def test_running_out_of_memory_is_explained(wh, monkeypatch):
    monkeypatch.setenv("STARLODE_MEMORY_LIMIT", "20MB")
    with pytest.raises(starlode.StoreError, match="STARLODE_MEMORY_LIMIT"), wh.store.begin() as draft:
        draft.write("t", "SELECT list(range) AS everything FROM range(50_000_000)")


def test_so_is_pythons_running_out(wh):
    for work in (wh.store.begin(), reading()):
        with pytest.raises(starlode.StoreError, match="memory ran out"), work:
            bytearray(2**60)


def test_a_memory_limit_that_is_no_size_is_refused(wh, monkeypatch):
    monkeypatch.setenv("STARLODE_MEMORY_LIMIT", "plenty")
    with pytest.raises(starlode.UsageError, match="2GB"):
        commit(wh, 1)
