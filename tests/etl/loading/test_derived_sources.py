"""Lookups, SQL sources and cleaning, at the first load and after."""

import pytest

import starlode
from starlode.etl.lineage import source_rows


@pytest.fixture
def shop(project):
    project.model("""
        sources:
          lines:
            path: lines.csv
          returns: returns.csv
          final:
            sql: select * from lines
        facts:
          sales:
            source: final
            measures: {amount: sum(amount)}
    """)
    project.write("lines.csv", "id,name,amount", "1,a,10", "2,b,20", "3,b,30")
    project.write("returns.csv", "order,name", "1,late", "1,late", "9,lost")
    return project


def amounts(project):
    return [amount for (amount,) in project.sql("SELECT amount FROM fact_sales ORDER BY 1")]


def test_a_lookup_keeps_every_row_once_and_follows_its_source(shop):
    shop.edit("path: lines.csv", "path: lines.csv\n    lookup: {returns: id = order}")
    shop.edit("source: final", "source: lines\n    attributes: [name, returns_name]")
    found = "SELECT name, returns_name FROM fact_sales ORDER BY amount"
    shop.load()
    assert shop.sql(found) == [("a", "late"), ("b", None), ("b", None)]
    shop.write("returns.csv", "order,name", "1,early", "3,broken")
    assert shop.load().updated == 2
    assert shop.sql(found) == [("a", "early"), ("b", None), ("b", "broken")]
    shop.write("returns.csv", "order,name", "3,broken", "3,bent")
    assert "order '3': name is 'broken' in returns.csv row 3 but 'bent'" in shop.refused()


@pytest.mark.parametrize(
    ("sql", "fault"),
    [
        ('select amount from lines left join returns on id = "order"', "makes 1 extra row"),
        (
            'select amount from lines l join (select distinct * from returns) r on id = r."order"',
            "drops 2 rows",
        ),
        ('select amount from lines, returns where id = "order" and amount > 0', "drops 2 rows and makes 1"),
        (
            'with j as (from lines join returns on id = "order") select sum(amount) amount from j',
            "drops 2 rows",
        ),
    ],
)
def test_a_join_that_changes_the_grain_stops_the_load(shop, sql, fault):
    shop.edit("select * from lines", sql)
    message = shop.refused()
    assert fault in message
    assert "changes_grain: true" in message


def test_a_join_may_change_the_grain_on_request_and_a_filter_always_may(shop):
    shop.edit(
        "select * from lines",
        'select amount from lines join returns on id = "order"\n    changes_grain: true',
    )
    shop.load()
    assert amounts(shop) == [10, 10]
    shop.edit(
        'join returns on id = "order"\n    changes_grain: true',
        "left join returns using (name) where id > 1;",
    )
    assert "3 rows read = 2 loaded + 1 filtered out" in str(shop.load())
    assert amounts(shop) == [20, 30]


def test_sql_over_single_rows_reads_only_the_new_ones_and_keeps_their_lineage(shop):
    shop.edit("select * from lines", "select id, amount * 2 as amount from LINES where id > 1 -- doubled")
    shop.load()
    shop.write("lines.csv", "id,name,amount", "1,a,10", "2,b,20", "3,b,30", "4,c,40")
    summary = shop.load()
    assert (summary.sources[2].read, summary.added, summary.facts[0].rebuilt) == (1, 1, False)
    rows = shop.sql(
        source_rows(shop.snapshot, "sales", f"FROM ({shop.snapshot.select('fact_sales')}) WHERE amount = 80")
    )
    assert rows == [("lines.csv", 5, 4, "c", 40)]


def test_sql_over_groups_passes_on_only_the_difference(shop):
    shop.edit("select * from lines", "select name, sum(amount) as amount from lines group by name")
    shop.load()
    shop.write("lines.csv", "id,name,amount", "1,a,10", "2,b,20", "3,b,30", "4,b,1")
    summary = shop.load()
    assert (summary.added, summary.deleted, amounts(shop)) == (1, 1, [10, 51])
    assert not shop.load().changed


def test_an_updated_row_that_fails_the_filter_leaves_the_fact(shop):
    shop.edit("select * from lines", "select * from lines where name <> 'cancelled'")
    shop.edit("source: final", "source: final\n    key: id")
    shop.load()
    shop.write("lines.csv", "id,name,amount", "2,cancelled,20", "3,b,33")
    shop.load()
    assert amounts(shop) == [10, 33]


def test_a_sum_never_sees_both_a_row_and_its_correction(shop):
    shop.edit("select * from lines", "select name, sum(amount) as amount from lines group by name")
    shop.edit("source: final", "source: final\n    key: name")
    shop.load()
    shop.write("lines.csv", "id,name,amount", "3,b,33")
    assert "on_change" in shop.refused()
    shop.edit("path: lines.csv", "path: lines.csv\n    key: id")
    shop.load()
    assert amounts(shop) == [10, 53]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("select * from line", "Did you mean 'lines'?"),
        ("select amout from lines", "Did you mean 'amount'?"),
        ("select * from read_csv('lines.csv')", "reads only other sources"),
        ("select * from final", "in a circle"),
        ("drop table lines", "must be one SELECT"),
    ],
)
def test_bad_sql_is_an_error_of_the_model(shop, sql, message):
    shop.edit("select * from lines", sql)
    assert message in shop.refused(starlode.ModelError)


def test_cleaning_treats_later_rows_as_it_did_the_first(shop):
    clean = "clean: {where: id <> 2, duplicates: {by: id}, columns: {amount: {fill: mean}}}"
    shop.edit("path: lines.csv", f"path: lines.csv\n    {clean}")
    assert "3 rows read from 1 file = 2 loaded + 1 filtered out" in str(shop.load())
    shop.write("lines.csv", "id,name,amount", "1,a,10", "2,b,20", "3,b,30", "1,c,7", "4,c,", "5,c,500")
    shop.load()
    assert amounts(shop) == [10, 20, 30, 500]
    shop.edit("id <> 2", "id < 3")
    shop.load()
    assert amounts(shop) == [10, 20]


def test_unpivoted_rows_are_updated_one_by_one(project):
    project.model("""
        sources:
          targets: {path: targets.csv, clean: {unpivot: {keep: id, name: month, value: target}}}
        facts:
          targets: {source: targets, key: [id, month], measures: {amount: sum(target)}}
    """)
    amounts = "SELECT list_sort(list(amount)) FROM fact_targets"
    project.write("targets.csv", "id,jan,feb", "1,10,20", "2,30,")
    project.load()
    project.write("targets.csv", "id,jan,feb", "1,10,21", "2,30,")
    project.load()
    assert project.value(amounts) == [10, 21, 30]
    project.write("targets.csv", "id,jan,feb,mar", "1,10,21,", "2,30,,40")
    project.load()
    assert project.value(amounts) == [10, 21, 30, 40]


def test_cleaning_sees_a_rows_latest_state_even_if_it_is_an_earlier_one_again(shop):
    shop.edit(
        "path: lines.csv", "path: lines.csv\n    clean: {duplicates: {action: drop}, where: amount > 0}"
    )
    shop.edit("source: final", "source: lines\n    key: id")
    shop.edit("final:\n    sql: select * from lines", "")
    for amount in (10, 11, 10, 0):
        shop.write("lines.csv", "id,amount", "2,20", f"1,{amount}")
        shop.load()
        assert amounts(shop) == [amount, 20][amount == 0 :]
