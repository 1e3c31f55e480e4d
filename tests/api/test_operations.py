import json
import shutil

import pytest

import starlode
from starlode.cli.main import main
from tests.warehouse.store.building import MODEL, age, count, project

DAILY = MODEL.replace("lines.csv", "day_*.csv")


def export_day(wh, day):
    (wh.project / f"day_{day}.csv").write_text(f"day,id,name,amount\n2024-03-0{day},a,Apple,{day}.50\n")


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    wh = project(tmp_path_factory.mktemp("loaded"), DAILY)
    for day in (1, 2, 3):
        export_day(wh, day)
        wh.load()
    return wh


@pytest.fixture
def wh(loaded, tmp_path):
    """A copy of a project with three loads of one row each."""
    return starlode.open(shutil.copytree(loaded.project, tmp_path / "copy"))


def run(wh, capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main(["-C", str(wh.project), *words])
    return stop.value.code, *capsys.readouterr()


def test_a_copied_project_loads_on_without_doubling_a_row_or_touching_the_original(wh, loaded):
    assert wh.load().added == 0
    export_day(wh, 4)
    wh.load()
    assert (count(wh), count(loaded)) == (4, 3)


def test_history_lists_what_made_each_snapshot_newest_first(wh, capsys):
    wh.save("one", wh.sql("SELECT 1 AS n"), "a test")
    wh.rollback()
    assert "one was saved from snapshot 3" in " ".join(wh.status().tables.notes)
    events = json.loads(run(wh, capsys, "history", "--format", "json")[1])
    assert [(e["snapshot"], e["action"], e["fact_rows"], e["added"], e["detail"]) for e in events[:3]] == [
        (5, "rollback", 2, None, "back to snapshot 2"),
        (4, "save", 3, None, "saved one: a test"),
        (3, "load", 3, 1, "from lines"),
    ]


def test_each_rollback_goes_back_one_load_and_can_be_undone(wh):
    assert [(wh.rollback().restored, count(wh)) for _ in range(2)] == [(2, 2), (1, 1)]
    with pytest.raises(starlode.UsageError, match="before the last load"):
        wh.rollback()
    wh.rollback(3)
    assert count(wh) == 3
    with pytest.raises(starlode.UsageError, match="already"):
        wh.rollback(3)


def test_after_a_rollback_the_corrected_file_is_loaded(wh):
    wh.rollback()
    (wh.project / "day_3.csv").write_text("day,id,name,amount\n2024-03-03,a,Apple,100\n")
    wh.load()
    assert wh.sql("SELECT count(*), sum(revenue) FROM sales").rows() == [(3, 104)]


def test_a_rollback_gets_past_a_damaged_manifest(wh):
    wh.store.manifest_path(3).write_text("{")
    with pytest.raises(starlode.StoreError, match="rollback"):
        wh.load()
    assert wh.history().rows()[0][:3] == (3, None, "unreadable")
    wh.rollback()
    wh.load()
    assert count(wh) == 3


def test_a_rollback_gets_past_a_lost_file_and_never_goes_to_one(wh):
    for path in (wh.store.folder / "fact_sales").glob("000003-*"):
        path.unlink()
    wh.rollback()
    with pytest.raises(starlode.StoreError, match="missing"):
        wh.rollback(3)
    assert count(wh) == 2


def test_a_rollback_during_a_load_exits_75(wh, capsys):
    with wh.store.begin():
        assert run(wh, capsys, "rollback")[0] == 75


def test_sql_reads_an_earlier_snapshot(wh, capsys):
    assert run(wh, capsys, "sql", "SELECT count(*) n FROM sales", "--snapshot", "1") == (0, "n\n1\n", "")


def test_status_gives_sizes_and_the_dates_that_facts_cover(wh, capsys):
    code, rows, notes = run(wh, capsys, "status", "--format", "json", "--max-age", "1 hour")
    [fact] = (row for row in json.loads(rows) if row["kind"] == "fact")
    assert (code, fact["rows"], fact["first_date"], fact["last_date"]) == (0, 3, "2024-03-01", "2024-03-03")
    assert "3 snapshots" in notes


def test_old_data_is_stale_although_a_result_was_saved_just_now(wh, capsys):
    age(wh, 3, days=3)
    wh.save("one", wh.sql("SELECT 1 AS n"))
    code, _, notes = run(wh, capsys, "status", "--max-age", "26 hours")
    assert code == 1
    assert "Stale: The last load that changed anything was 3 days ago" in notes
    assert run(wh, capsys, "status")[0] == 0
    assert run(wh, capsys, "status", "--max-age", "soon")[0] == 2


def test_a_source_past_its_freshness_is_stale_and_a_waiting_file_is_noted(tmp_path, capsys):
    source = "{path: day_*.csv, checks: {freshness: {max_age: 2 days, column: day}}}"
    wh = project(tmp_path, DAILY.replace("day_*.csv", source))
    export_day(wh, 1)
    wh.load()
    export_day(wh, 2)
    code, _, notes = run(wh, capsys, "status")
    assert code == 1
    assert "Note: lines has 1 new or changed file to load.\nStale: " in notes


@pytest.mark.parametrize(
    ("addition", "note"), [("time_zone: Asia/Tokyo", "has changed"), ("oops: 1", "has errors")]
)
def test_status_tells_of_a_model_that_is_not_the_loaded_one(wh, addition, note):
    (wh.project / "starlode.yaml").write_text(DAILY + addition)
    assert note in " ".join(wh.status().tables.notes)


@pytest.mark.parametrize("command", ["status", "history", "rollback"])
def test_before_the_first_load_there_is_nothing_to_show(tmp_path, capsys, command):
    code, _, message = run(project(tmp_path), capsys, command)
    assert (code, "Nothing is loaded" in message) == (1, True)
