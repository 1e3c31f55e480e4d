"""Upserts, exact numbers, bridges and the layout of a fact's files."""

import re
from decimal import Decimal
from pathlib import Path

import pytest

from starlode.etl import run
from starlode.etl.lineage import is_working_name, source_rows

HEADER = "id,day,quantity,price"


@pytest.fixture
def shop(project):
    project.model("""
        sources: {lines: in/*.csv}
        dimensions:
          date: {type: date}
        facts:
          sales:
            source: lines
            key: id
            dimensions: {date: day}
            measures: {revenue: sum(quantity * price)}
    """)
    return project


def revenue(project):
    return project.value("SELECT sum(revenue) FROM fact_sales")


def test_different_rows_with_one_key_in_one_load_stop_it_unless_the_model_says_which_wins(shop):
    shop.write("in/a.csv", HEADER, "1,2024-01-02,1,5", "1,2024-01-02,1,5", "2,2024-01-01,1,1")
    shop.write("in/b.csv", HEADER, "1,2024-01-01,1,7")
    message = shop.refused()
    assert "id '1': day is '2024-01-02' in in/a.csv row 2 but '2024-01-01' in in/b.csv row 2" in message
    shop.edit("key: id", "key: id\n    pick: last")
    assert shop.load().facts[0].repeated == 2
    assert revenue(shop) == 8
    shop.edit("pick: last", "latest_by: day")
    shop.load()
    assert revenue(shop) == 6


def test_a_file_that_gains_a_second_row_for_a_key_stops_the_load(shop):
    shop.write("in/a.csv", HEADER, "1,2024-01-01,1,5")
    shop.load()
    shop.write("in/a.csv", HEADER, "1,2024-01-01,1,5", "1,2024-01-01,2,5")
    assert "quantity is '1'" in shop.refused()


def test_an_update_rewrites_only_the_file_that_holds_its_row(shop, monkeypatch):
    monkeypatch.setattr(run, "FILE_ROWS", 4)
    rows = [f"{n},2024-{13 - n:02}-01,1,1" for n in range(1, 13)]
    shop.write("in/a.csv", HEADER, *rows)
    shop.load()
    before = shop.files("fact_sales")
    months = [tuple(key // 100 % 100 for key in file.ranges["date_key"]) for file in before]
    assert months == [(1, 4), (5, 8), (9, 12)]
    shop.write("in/b.csv", HEADER, "1,2024-12-01,1,2", *rows[1:])
    summary = shop.load()
    assert (summary.updated, summary.facts[0].repeated, revenue(shop)) == (1, 11, 13)
    assert [file in shop.files("fact_sales") for file in before] == [True, True, False]


def test_money_is_exact_however_large(shop):
    shop.write("in/a.csv", HEADER, *(f"{n},2024-01-01,3,0.10" for n in range(10)))
    shop.load()
    assert revenue(shop) == Decimal("3.00")
    shop.write("in/b.csv", HEADER, "10,2024-01-01,1000000000,9999999999999.99")
    shop.load()
    assert revenue(shop) == Decimal("9999999999999990000003.00")


def test_an_expression_that_fails_on_a_value_names_its_place(shop):
    shop.edit("quantity * price", "cast(quantity as tinyint)")
    shop.write("in/a.csv", HEADER, "1,2024-01-01,300,1")
    message = shop.refused()
    assert "starlode.yaml:6" in message
    assert "300" in message


def test_a_fact_row_leads_back_to_its_source_row_after_the_file_is_gone(shop):
    shop.write("in/a.csv", "id,day,quantity,price,File", "1,2024-01-01,1,5,x", "2,2024-01-01,1,6,y")
    shop.load()
    shop.remove("in/a.csv")
    shop.write("in/b.csv", "id,day,quantity,price,File", "2,2024-01-01,1,6,z")
    shop.load()
    rows = shop.sql(source_rows(shop.snapshot, "sales", shop.snapshot.select("fact_sales")))
    assert [(row[0], row[1], row[-1]) for row in rows] == [("in/a.csv", 2, "x"), ("in/b.csv", 2, "z")]


def test_any_column_name_will_do(project):
    project.model("""
        sources: {"odd/name's": in.csv}
        dimensions:
          thing: {source: odd/name's, key: select, attributes: ['a "b"', 名前, a, b], pick: most_common}
        facts:
          sales:
            source: odd/name's
            key: [select, f]
            dimensions: {thing: ' SELECT '}
            attributes: [f, d0, file_index]
            measures: {rowid: sum(o)}
    """)
    project.write(
        "in.csv", 'select,"a ""b""",名前,a,b,f,d0,file_index,o', "1,x,y,1,2,3,4,5,6", "1,x,z,1,2,4,4,5,6"
    )
    project.load()
    project.write("in.csv", 'select,"a ""b""",名前,a,b,f,d0,file_index,o', "1,x,y,1,2,3,4,5,7")
    project.load()
    assert project.sql(
        "SELECT 名前, sum(rowid) FROM fact_sales JOIN dim_thing USING (thing_key) GROUP BY 1"
    ) == [("y", 13)]


@pytest.fixture
def tagged(project):
    project.model("""
        sources:
          lines: lines.csv
          links: {path: links.csv, on_change: replace}
          tags: tags.csv
        dimensions:
          date: {type: date}
          tag: {source: tags, key: tag, attributes: [colour], history: colour}
        facts:
          sales:
            source: lines
            dimensions:
              date: day
              tag: {key: id, bridge: {source: links, match: line, key: tag, weight: share}}
            attributes: [id]
            measures: {n: count(*)}
    """)
    project.write("lines.csv", "id,day", "1,2024-01-01", "2,2024-03-01", "3,2024-03-01")
    project.write("tags.csv", "tag,colour", "a,red", "b,blue")
    project.write("links.csv", "line,tag,share", "1,a,0.25", "1,b,0.75", "2,b,0.75", "2,a,0.25", "2,a,0.25")
    project.load(as_of="2024-01-01")
    return project


def links(project):
    return project.sql(
        "SELECT id, tag, colour, weight::DOUBLE FROM fact_sales JOIN bridge_sales_tag USING (tag_group_key) "
        "JOIN dim_tag USING (tag_key) ORDER BY ALL"
    )


def test_rows_with_the_same_links_share_a_group_that_follows_the_links_and_versions(tagged):
    first = [(1, "a", "red", 0.25), (1, "b", "blue", 0.75)]
    assert links(tagged) == [*first, (2, "a", "red", 0.25), (2, "b", "blue", 0.75), (3, None, None, 1)]
    assert tagged.sql("SELECT tag_group_key FROM fact_sales ORDER BY id") == [(1,), (1,), (0,)]
    tagged.write("tags.csv", "tag,colour", "a,green", "b,blue")
    tagged.load(as_of="2024-02-01")
    assert links(tagged)[:3] == [*first, (2, "a", "green", 0.25)]
    tagged.write("links.csv", "line,tag,share", "1,a,0.25", "1,b,0.75", "3,c,1")
    tagged.load()
    assert links(tagged) == [*first, (2, None, None, 1), (3, "c", None, 1)]


def test_a_link_needs_one_weight(tagged):
    tagged.write("links.csv", "line,tag,share", "1,a,0.25", "1,a,0.50")
    assert "different weights" in tagged.refused()
    tagged.write("links.csv", "line,tag,share", "1,a,")
    assert "empty in links.csv row 2" in tagged.refused()


@pytest.mark.parametrize("months", [range(1, 13), range(12, 0, -1)], ids=["in order", "reversed"])
def test_files_cover_separate_dates_in_order(shop, monkeypatch, months):
    monkeypatch.setattr(run, "FILE_ROWS", 5)
    shop.edit("revenue:", "rowid:")
    shop.write("in/a.csv", HEADER, *(f"{month},2024-{month:02}-01,1,1" for month in months))
    shop.load()
    assert [file.ranges["date_key"][0] for file in shop.files("fact_sales")] == [20240101, 20240501, 20240901]
    assert shop.sql("SELECT date_key // 100 % 100 FROM fact_sales") == [(month,) for month in range(1, 13)]


def test_a_source_may_use_the_names_that_loading_uses(project):
    folder = Path(run.__file__).parent
    parts = ["*.py", "intake/*.py", "feeds/*.py", "dimensions/*.py", "facts/*.py"]
    code = "".join(path.read_text() for part in parts for path in folder.glob(part))
    names = sorted({*re.findall(r"(?:AS |\")(_[a-z]+)\b", code), "_key_1", "_role_0_1"})
    assert [name for name in names if not is_working_name(name)] == []
    project.model("""
        sources: {lines: lines.csv}
        facts:
          sales: {source: lines, key: id, measures: {amount: sum(amount + source_side)}}
    """)
    for amount in (1, 2):
        project.write("lines.csv", ",".join(["id", "amount", *names]), f"1,{amount}" + ",10" * len(names))
        project.load()
        assert project.value("SELECT sum(amount) FROM fact_sales") == 10 + amount
