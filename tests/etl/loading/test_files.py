"""What happens to the rows when files come, go, repeat and change."""

import os
from decimal import Decimal

import pytest

import starlode
from starlode.api.project import read_model
from starlode.etl.status import waiting_files

HEADER = "id,day,amount"
JANUARY = ["1,2024-01-01,10", "2,2024-01-02,20", "3,2024-01-03,30"]


@pytest.fixture
def shop(project):
    project.model("""
        sources:
          lines:
            path: in/*.csv
        dimensions:
          date: {type: date}
        facts:
          sales:
            source: lines
            dimensions: {date: day}
            measures: {amount: sum(amount)}
    """)
    project.write("in/a.csv", HEADER, *JANUARY)
    return project


def amounts(project):
    return [amount for (amount,) in project.sql("SELECT amount FROM fact_sales ORDER BY 1")]


def on_source(project, setting):
    project.edit("path: in/*.csv", f"path: in/*.csv\n    {setting}")


def keyed(project):
    project.edit("source: lines", "source: lines\n    key: id")


def test_a_rerun_or_a_second_download_changes_nothing_and_says_why(shop):
    shop.load()
    shop.write("in/a (1).csv", HEADER, *JANUARY)
    os.utime(shop.folder / "in/a.csv")
    summary = shop.load()
    assert not summary.changed
    assert "same content as another: in/a (1).csv (as in/a.csv)" in str(summary)
    assert "1 file unchanged" in str(summary)
    assert not waiting_files(shop.snapshot, read_model(shop.folder)[0])
    assert shop.snapshot.id == 1


def test_only_new_files_are_read_and_a_missing_one_keeps_its_rows(shop):
    shop.load()
    first = shop.files("fact_sales")
    shop.write("in/b.csv", HEADER, "4,2024-02-01,40")
    assert shop.load().sources[0].read == 1
    assert shop.files("fact_sales")[:1] == first
    shop.remove("in/a.csv")
    shop.remove("in/b.csv")
    assert "2 files no longer there" in str(shop.load())
    assert amounts(shop) == [10, 20, 30, 40]


def test_a_source_with_no_file_at_all_is_an_error(shop):
    shop.remove("in/a.csv")
    assert "in/*.csv" in shop.refused()


def test_identical_rows_are_kept_also_as_a_file_grows(shop):
    shop.write("in/a.csv", HEADER, JANUARY[0], JANUARY[0])
    shop.load()
    shop.write("in/a.csv", HEADER, JANUARY[0], JANUARY[1], JANUARY[0], JANUARY[0])
    summary = shop.load()
    assert (summary.sources[0].loaded, summary.sources[0].unchanged) == (2, 2)
    assert amounts(shop) == [10, 10, 10, 20]


@pytest.mark.parametrize(
    ("rows", "replaced", "appended"),
    [
        (["4,2024-01-04,40"], [40], [10, 20, 30, 40]),
        ([*JANUARY[1:], "4,2024-01-04,40"], [20, 30, 40], [10, 20, 30, 40]),
        ([], [], [10, 20, 30]),
    ],
    ids=["tonight's rows", "a rolling window", "an empty export"],
)
def test_a_file_that_loses_rows_stops_the_load_until_the_model_says_what_that_means(
    shop, rows, replaced, appended
):
    shop.load()
    shop.write("in/a.csv", HEADER, *rows)
    message = shop.refused()
    assert "in/a.csv row 2" in message
    assert "on_change: replace" in message
    assert "on_change: append" in message
    on_source(shop, "on_change: replace")
    assert shop.load(dry_run=True).facts[0].rows == len(replaced)
    shop.edit("replace", "append")
    shop.load()
    assert amounts(shop) == appended


def test_with_a_key_an_overwritten_file_is_upserted_and_missing_rows_stay(shop):
    keyed(shop)
    shop.load()
    shop.write("in/a.csv", HEADER, "3,2024-01-03,33", "4,2024-01-04,40")
    summary = shop.load()
    assert (summary.added, summary.updated, summary.deleted) == (1, 1, 0)
    assert amounts(shop) == [10, 20, 33, 40]
    shop.write("in/a.csv", HEADER, *JANUARY)
    shop.load()
    assert amounts(shop) == [10, 20, 30, 40]


def test_an_old_export_downloaded_again_does_not_undo_later_updates(shop):
    keyed(shop)
    shop.load()
    shop.write("in/a.csv", HEADER, "3,2024-01-03,33")
    shop.load()
    shop.write("in/a (1).csv", HEADER, *JANUARY)
    assert not shop.load().changed
    shop.write("in/old.csv", HEADER, *JANUARY)
    assert "If it is a second download, delete it" in shop.refused()
    on_source(shop, "repeated_rows: skip")
    shop.load()
    assert amounts(shop) == [10, 20, 33]


@pytest.mark.parametrize(
    ("names", "arrival"),
    [
        (["mon", "tue", "mon"], "nightly"),
        (["a", "a (1)", "a (2)"], "nightly"),
        (["1", "2", "3"], "alone"),
        (["1", "2", "3"], "together"),
    ],
)
def test_a_value_that_goes_back_is_not_taken_for_a_second_download(shop, names, arrival):
    shop.edit("source: lines", "source: lines\n    key: id\n    pick: last")
    for night, (name, amount) in enumerate(zip(names, [11, 12, 11], strict=True)):
        for path in shop.folder.glob("in/*") if arrival == "alone" or not night else ():
            path.unlink()
        shop.write(f"in/{name}.csv", HEADER, f"1,2024-01-01,{amount}")
        os.utime(shop.folder / f"in/{name}.csv", (night, night))
        if arrival != "together" and night < 2:
            shop.load()
    assert f"later rows have changed that, such as in/{names[1]}.csv row 2" in shop.refused()
    on_source(shop, "repeated_rows: keep")
    shop.load()
    assert amounts(shop) == [11]


def test_a_second_download_of_rows_that_still_stand_is_skipped_under_any_name(shop):
    keyed(shop)
    shop.write("in/b.csv", HEADER, JANUARY[0], "4,2024-01-04,40")
    shop.load()
    shop.write("in/again.csv", HEADER, *JANUARY)
    os.utime(shop.folder / "in/again.csv", (0, 0))
    assert not shop.load().changed
    shop.write("in/c.csv", HEADER, "3,2024-01-03,33")
    assert shop.load().updated == 1


def test_a_rotated_file_keeps_its_rows_under_its_new_name(shop):
    on_source(shop, "on_change: replace")
    shop.load()
    (shop.folder / "in/a.csv").rename(shop.folder / "in/january.csv")
    shop.write("in/a.csv", HEADER, "4,2024-02-01,40")
    shop.load()
    assert amounts(shop) == [10, 20, 30, 40]
    shop.write("in/january.csv", HEADER, *JANUARY[:2])
    assert shop.load().deleted == 1


@pytest.mark.parametrize("together", [True, False], ids=["one load", "two loads"])
def test_overlapping_exports_stop_the_load_and_show_the_days(shop, together):
    if not together:
        shop.load()
    shop.write("in/b.csv", HEADER, *JANUARY[1:], "4,2024-01-04,40")
    message = shop.refused()
    assert "in/b.csv repeats 2 rows of in/a.csv, from 2024-01-02 to 2024-01-03" in message
    assert "`key`" in message
    on_source(shop, "repeated_rows: keep")
    assert shop.load(dry_run=True).facts[0].rows == 6
    shop.edit("keep", "skip")
    shop.load()
    assert amounts(shop) == [10, 20, 30, 40]


def test_files_may_share_days_if_their_rows_differ(shop):
    shop.write("in/other_store.csv", HEADER, "7,2024-01-01,10")
    assert shop.load().added == 4


def test_a_column_may_appear_or_widen_but_not_vanish(shop):
    keyed(shop)
    shop.load()
    shop.write("in/b.csv", f"{HEADER},note", "A4,2024-01-04,0.125,hello", "3,2024-01-03,31,again")
    shop.load()
    assert amounts(shop) == [Decimal("0.125"), 10, 20, 31]
    shop.write("in/c.csv", "id,day,note", "5,2024-01-05,none")
    assert "amount" in shop.refused()


def test_a_new_setting_reads_the_files_again_and_keeps_the_rows_of_those_that_are_gone(shop):
    shop.edit("    measures", "    attributes: [note]\n    measures")
    shop.write("in/a.csv", f"{HEADER},note", "1,2024-01-01,10,?")
    shop.write("in/b.csv", f"{HEADER},note", "2,2024-01-02,20,?", "3,2024-01-02,30,fine")
    shop.load()
    shop.remove("in/a.csv")
    on_source(shop, "nulls: ['?']")
    shop.load()
    assert shop.sql("SELECT amount, note FROM fact_sales ORDER BY 1") == [(10, "?"), (20, None), (30, "fine")]


def test_small_files_are_compacted(shop):
    for number in range(9):
        shop.write(f"in/{number}.csv", HEADER, f"{number},2023-0{9 - number}-01,1")
        shop.load()
    assert len(shop.files("fact_sales")) == len(shop.files("source/lines")) == 2
    assert shop.files("fact_sales")[1].ranges == {"date_key": (20230201, 20240103)}
    assert sum(amounts(shop)) == 69


def test_a_second_load_is_told_that_one_is_running(shop):
    with shop.warehouse.store.begin(), pytest.raises(starlode.BusyError):
        shop.load(wait=0.01)


def test_rejects_stop_the_load_unless_allowed_and_are_kept_with_their_reasons(shop):
    shop.write("in/a.csv", HEADER, *JANUARY, "4,2024-01-04,forty")
    message = shop.refused()
    assert "in/a.csv row 5, amount 'forty'" in message
    assert "max_rejects" in message
    assert [row[:5] for row in shop.warehouse.rejects().rows()] == [
        ("lines", "in/a.csv", 5, "amount", "forty")
    ]
    on_source(shop, "max_rejects: 24%")
    assert "more than the 24% allowed" in shop.refused()
    shop.edit("24%", "25%")
    assert "4 rows read from 1 file = 3 loaded + 1 rejected" in str(shop.load())
    assert len(shop.warehouse.rejects("lines").rows()) == 1
    shop.write("in/a.csv", HEADER, *JANUARY, "4,2024-01-04,40")
    shop.load()
    assert amounts(shop) == [10, 20, 30, 40]
    assert shop.warehouse.rejects().rows() == []


def test_python_tables_are_loaded_as_an_overwritten_file_is(shop):
    import pyarrow as pa

    keyed(shop)
    shop.edit("path: in/*.csv", "python: true")
    assert "tables=" in shop.refused(starlode.UsageError)
    assert "'lines'" in shop.refused(starlode.UsageError, tables={"line": None})
    shop.load(tables={"lines": pa.table({"id": [1, 2], "day": [20240101] * 2, "amount": [1, 2]})})
    shop.load(tables={"lines": pa.table({"id": [2, 3], "day": [20240101] * 2, "amount": [5, 3]})})
    assert not shop.load().changed
    assert amounts(shop) == [1, 3, 5]


def test_removing_a_key_never_doubles_the_rows_that_it_had_replaced(shop):
    keyed(shop)
    shop.load()
    shop.write("in/a.csv", HEADER, *JANUARY[:2], "3,2024-01-03,33")
    shop.write("in/b.csv", HEADER, JANUARY[0])
    shop.load()
    shop.edit("key: id", "")
    assert "no longer has 1 row" in shop.refused()
    on_source(shop, "on_change: replace")
    assert "in/b.csv repeats 1 row of in/a.csv" in shop.refused(discard=True)


def test_rows_that_a_sources_key_superseded_return_when_the_key_changes(shop):
    shop.write("in/b.csv", HEADER, "1,2024-02-01,11")
    shop.load()
    on_source(shop, "key: id")
    shop.load()
    assert amounts(shop) == [11, 20, 30]
    shop.edit("key: id", "key: [id, day]")
    shop.load()
    assert amounts(shop) == [10, 11, 20, 30]
    shop.write("in/c.csv", HEADER, "7,2024-03-01,1", "7,2024-03-01,2")
    assert "id '7', day '2024-03-01': amount is '1'" in shop.refused()


def test_a_first_export_may_have_no_rows_but_needs_columns(shop):
    shop.write("in/a.csv")
    assert "not even a header" in shop.refused()
    shop.write("in/a.csv", HEADER)
    shop.load()
    shop.write("in/a.csv", HEADER, *JANUARY)
    shop.load()
    assert amounts(shop) == [10, 20, 30]


def test_appended_rows_outlast_a_new_setting_and_do_not_double_when_they_come_again(shop):
    on_source(shop, "on_change: append")
    shop.load()
    shop.write("in/a.csv", HEADER, "4,2024-01-04,40")
    shop.load()
    on_source(shop, "types: {id: text}")
    shop.load()
    assert amounts(shop) == [10, 20, 30, 40]
    shop.write("in/a.csv", HEADER, JANUARY[0], "5,2024-01-05,50")
    shop.load()
    assert amounts(shop) == [10, 20, 30, 40, 50]


@pytest.mark.parametrize("key_on", ["source: lines", "path: in/*.csv"], ids=["fact", "source"])
def test_a_row_that_another_file_changed_returns_only_with_a_new_export_and_on_request(shop, key_on):
    shop.edit(key_on, f"{key_on}\n    key: id")
    shop.load()
    shop.write("in/b.csv", HEADER, "1,2024-01-01,11")
    shop.load()
    shop.write("in/a.csv", HEADER, *JANUARY, "4,2024-01-04,40")
    shop.load()
    assert amounts(shop) == [11, 20, 30, 40]
    shop.write("in/a.csv", HEADER, JANUARY[0], "2,2024-01-02,21")
    assert "changed since: in/a.csv row 2 by in/b.csv row 2" in shop.refused()
    on_source(shop, "repeated_rows: keep")
    shop.load()
    assert amounts(shop) == [10, 21, 30, 40]


def test_a_growing_log_does_not_bring_back_the_rows_that_its_key_has_superseded(shop):
    on_source(shop, "key: id")
    log = ["1,2024-01-01,10", "1,2024-01-01,11", "2,2024-01-02,20"]
    for length in (1, 2, 3):
        shop.write("in/a.csv", HEADER, *log[:length])
        shop.load()
    assert amounts(shop) == [11, 20]


def test_the_quality_report_leaves_out_rows_that_were_deleted(shop):
    on_source(shop, "on_change: replace")
    for amount in ("", "40"):
        shop.write("in/a.csv", HEADER, *JANUARY, f"4,2024-01-04,{amount}")
        shop.load()
    assert "empty" not in [row[3] for row in shop.warehouse.quality("lines").rows()]
