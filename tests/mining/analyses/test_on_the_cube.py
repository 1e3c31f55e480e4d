"""The analyses on a warehouse, and saved results as levels."""

import random

import duckdb
import pytest

import starlode
from starlode.cli.main import main
from starlode.warehouse.errors import UsageError

MODEL = """
sources:
  lines: {path: lines_*.csv}
dimensions:
  date: {type: date}
  customer:
    source: lines
    key: who
    attributes: [country, city]
    hierarchy: [country, city]
facts:
  sales:
    source: lines
    dimensions: {date: day, customer: who}
    attributes: [channel]
    measures:
      revenue: sum(amount)
      line_count: count(*)
aggregates:
  declare:
    sales: [[customer]]
"""
HEADER = "day,who,country,city,channel,amount\n"


@pytest.fixture
def wh(tmp_path):
    """Customers in the north spend ten times as much, and alone use the web."""
    rng, lines = random.Random(0), ["2024-01-05,,,,store,9999\n"]
    for who in range(60):
        country, channel, size = ("North", "web", 100) if who < 20 else ("South", "store", 10)
        for _ in range(30):
            day = f"2024-{rng.randint(1, 3):02}-{rng.randint(1, 28):02}"
            lines.append(f"{day},c{who},{country},town{who % 2},{channel},{size + rng.randint(0, 5)}\n")
    (tmp_path / "lines_1.csv").write_text(HEADER + "".join(lines))
    (tmp_path / "starlode.yaml").write_text(MODEL)
    warehouse = starlode.open(tmp_path)
    warehouse.load()
    return warehouse


def test_a_saved_clustering_is_a_level_through_loads_until_it_is_dropped(wh):
    result = wh.mine.cluster("revenue", by="customer", name=["small", "large"], save="tier")
    assert "Left out the unknown customer, with revenue 9,999." in result.notes
    by_tier = [("small", 1200), ("large", 600), (None, 1)]
    assert wh.query("line_count", by="customer.tier").rows() == by_tier

    (wh.project / "lines_2.csv").write_text(HEADER + "2024-03-29,new,North,town0,web,3100\n")
    wh.load()
    for aggregates in (True, False):
        assert wh.query("line_count", by="tier", aggregates=aggregates).rows() == [*by_tier[:2], (None, 2)]
    assert wh.query("line_count", where="customer.tier=large").rows() == [(600,)]
    with duckdb.connect(wh.project / "warehouse.duckdb", read_only=True) as client:
        assert client.sql("select (select count(*) from sales), count(*) from tier").fetchall() == [
            (1802, 60)
        ]

    wh.mine.cluster("revenue", by="customer", clusters=2, save="tier")
    assert wh.query("line_count", by="tier").rows() == [(1, 1200), (2, 601), (None, 1)]
    with pytest.raises(UsageError, match="has a level or measure called city"):
        wh.mine.cluster("revenue", by="customer", clusters=2, save="city")
    wh.drop("tier")
    with pytest.raises(UsageError, match="no level"):
        wh.query("line_count", by="customer.tier")


def test_a_saved_classification_is_a_level_and_a_child_is_no_feature(wh):
    wh.mine.classify("revenue", by="customer", target="customer.country", save="guess")
    assert wh.query("line_count", by="guess").rows() == [("North", 600), ("South", 1200), (None, 1)]
    with pytest.raises(UsageError, match=r"customer\.city rolls up to customer\.country"):
        wh.mine.classify("customer.city", by="customer", target="customer.country")


def test_a_contrast_is_told_at_the_highest_level_and_why_matches_queries(wh, capsys):
    found = {row[:2] for row in wh.mine.contrast(slice="channel=web").rows()}
    assert ("customer.country", "North") in found and "customer.city" not in dict(found)

    (_, before), (_, after) = wh.query("revenue", by="date.month", where="date=2024-02..2024-03").rows()
    rows = wh.mine.why("revenue", slice="date=2024-03").to_pandas()
    assert set(rows.groupby("level").contribution.sum()) == {after - before}
    assert "town0 (North)" in set(rows.member)

    with pytest.raises(SystemExit, match="0"):
        main(["mine", "forecast", "revenue", "--time", "date.week", "--by", "country", "-C", str(wh.project)])
    assert capsys.readouterr().out.startswith(
        "customer.country,period,forecast,lower,upper,so_far\nNorth,2024-W13,"
    )


def test_a_slice_on_a_measure_is_told_the_column_that_works(wh):
    with pytest.raises(UsageError, match=r"in each row, write sales\.revenue"):
        wh.mine.contrast(slice="revenue>50")
    assert "Compared 601 rows" in wh.mine.contrast(slice="sales.revenue>50").notes[-1]


def test_why_keeps_the_rest_of_a_slice_and_takes_an_open_range(wh):
    months = wh.query("revenue", by="date.month", where="channel=web").rows()
    _, before, after = (revenue for _, revenue in months)
    assert wh.mine.why("revenue", slice=["date=2024-03", "channel=web"]).rows()[0][2:4] == (before, after)
    for open_range in ("date>=2024-03", "date<2024-02"):
        [note] = (note for note in wh.mine.why("revenue", slice=open_range).notes if open_range in note)
        assert "in the rest" in note
    with pytest.raises(UsageError, match="cuts 2024-02 out"):
        wh.mine.forecast("revenue", where="date=2024-01,2024-03")
    with pytest.raises(UsageError, match=r"date\.year is the time"):
        wh.mine.forecast("revenue", by="date.year")


def test_a_fact_that_has_none_of_the_measures_is_refused(wh):
    visits = "  visits: {source: lines, dimensions: {customer: who}, measures: {visit_count: count(*)}}\n"
    (wh.project / "starlode.yaml").write_text(MODEL.replace("aggregates:", visits + "aggregates:"))
    wh.load()
    assert wh.mine.profile("revenue", "visit_count", by="customer", fact="visits").rows()
    with pytest.raises(UsageError, match="None of the measures is of the fact visits"):
        wh.mine.profile("revenue", by="customer", fact="visits")
