import shutil
import subprocess
import sys
from contextlib import contextmanager
from decimal import Decimal

import duckdb
import pytest

import starlode
from tests.warehouse.store.building import commit, count


def ask(file, query="SELECT count(*) FROM sales"):
    with duckdb.connect(file, read_only=True) as client:
        [(answer,)] = client.execute(query).fetchall()
    return answer


@contextmanager
def writer(file, statement="SELECT 1"):
    """Another process that has opened the file for writing, as a client does by default."""
    script = "import duckdb, sys\nwith duckdb.connect(sys.argv[1]) as c: c.execute(sys.argv[2]); input('\\n')"
    command = [sys.executable, "-uc", script, file, statement]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        try:
            yield process
        finally:
            process.communicate(b"\n")


@pytest.fixture
def views(wh):
    return wh.project / "warehouse.duckdb"


def test_any_client_reads_the_star_from_any_folder(wh, views, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert ask(views, "SELECT sum(revenue) FROM sales WHERE product_name = 'Apple'") == Decimal("1.50")
    assert (
        ask(views, "SELECT count(*) FROM duckdb_columns WHERE column_name IN ('_id', '_code', 'card')") == 0
    )
    assert ask(views, "SELECT tags.storage_version FROM duckdb_databases") == "v1.0.0+"


def test_a_client_that_holds_the_file_through_a_load_is_told_to_reconnect(wh, views):
    with duckdb.connect(views, read_only=True) as client:
        client.execute("PREPARE counting AS SELECT count(*) FROM fact_sales")
        assert commit(wh, 5) == []
        for query in (
            "FROM sales",
            "FROM dim_product",
            "EXECUTE counting",
            "FROM fact_sales WHERE date_key > 20250000",
        ):
            with pytest.raises(duckdb.Error, match="reconnect"):
                client.execute(query).fetchall()
    assert ask(views) == 5


def test_a_file_open_for_writing_is_left_and_then_repaired_by_the_next_read(wh, views):
    with writer(views):
        [note] = commit(wh, 5)
        assert "open for writing" in note
        assert count(wh) == 5
    with pytest.raises(duckdb.Error, match="reconnect"):
        ask(views)
    starlode.open(wh.project).snapshot()
    assert ask(views) == 5


@pytest.mark.parametrize(
    "made",
    [
        "CREATE TABLE mine AS SELECT 1",
        "CREATE VIEW mine AS FROM sales",
        "CREATE MACRO mine() AS 1",
        "CREATE SCHEMA mine",
        "CREATE OR REPLACE VIEW sales AS SELECT 'mine'",
    ],
)
def test_a_file_with_a_users_objects_is_never_replaced(wh, views, made):
    with duckdb.connect(views) as client:
        client.execute(made)
    before = views.read_bytes()
    for rows in (5, 6):
        [note] = commit(wh, rows)
        assert "did not make" in note
    assert views.read_bytes() == before
    assert note in wh.status().tables.notes


def test_a_file_with_a_log_is_never_replaced(wh, views):
    with writer(views, "CREATE TABLE mine AS SELECT 42") as client:
        client.kill()
    [note] = commit(wh, 5)
    assert "warehouse.duckdb.wal" in note
    assert ask(views, "FROM mine") == 42


def test_a_file_that_is_no_database_is_left_and_a_deleted_one_comes_back(wh, views):
    views.write_text("notes")
    assert "cannot open" in commit(wh, 5)[0]
    views.unlink()
    starlode.open(wh.project).snapshot()
    assert ask(views) == 5


def test_a_copied_project_and_a_moved_one_get_views_of_their_own(wh, tmp_path):
    copy = starlode.open(shutil.copytree(wh.project, tmp_path / "copy"))
    assert count(copy) == 3
    commit(wh, 5)
    assert ask(copy.project / "warehouse.duckdb") == 3

    moved = wh.project.rename(tmp_path / "moved")
    with pytest.raises(duckdb.Error):
        ask(moved / "warehouse.duckdb")
    assert count(starlode.open(moved)) == ask(moved / "warehouse.duckdb") == 5


def test_an_export_stands_alone_with_its_keys(wh, tmp_path):
    file = tmp_path / "sales.duckdb"
    assert wh.export(file) == {"dim_date": 2, "dim_product": 3, "fact_sales": 3}
    shutil.rmtree(wh.project)
    assert ask(file, "SELECT sum(revenue) FROM main.sales") == Decimal("4.50")
    assert ask(file, "SELECT count(*) FROM duckdb_columns WHERE column_name IN ('_id', 'card')") == 0
    with duckdb.connect(file) as client:
        for row in ("dim_product (product_key) VALUES (1)", "fact_sales VALUES (0, 99, 1)"):
            with pytest.raises(duckdb.ConstraintException):
                client.execute(f"INSERT INTO {row}")


def test_an_export_replaces_an_earlier_one_but_no_other_database(wh, views, tmp_path):
    file = tmp_path / "out.duckdb"
    wh.export(file)
    commit(wh, 5)
    wh.export(file)
    assert ask(file) == 5
    with duckdb.connect(file) as client:
        client.execute("CREATE TABLE mine AS SELECT 42")
    with pytest.raises(starlode.StoreError, match="mine"):
        wh.export(file)
    for target in (views, tmp_path / "out.csv", tmp_path / "nowhere" / "out.duckdb"):
        with pytest.raises(starlode.UsageError):
            wh.export(target)
    assert ask(file, "FROM mine") == 42
    assert not list(tmp_path.glob(".starlode*"))
