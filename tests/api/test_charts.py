"""Which chart a query or a miner gets, what it shows, and the files drawn from it."""

import math
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import starlode
from starlode.cli.main import main
from starlode.warehouse.charts.chart import Bars, Graph, Headline, HeatMap, Lines, Scatter, Tree, Waterfall
from starlode.warehouse.charts.style import brief, tick
from starlode.warehouse.results.numbers import number_format
from tests.cube.projects import load


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return starlode.demo(tmp_path_factory.mktemp("charts") / "shop")


@pytest.fixture
def run(shop, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def run(line):
        with pytest.raises(SystemExit) as exit:
            main([*shlex.split(line), "-C", str(shop.project)])
        return exit.value.code, *capsys.readouterr()

    return run


def texts(path):
    return [node.text for node in ElementTree.parse(path).iterfind(".//{*}text")]


@pytest.mark.parametrize(
    ("options", "form"),
    [
        ({}, Headline),
        ({"by": "date.month"}, Lines),
        ({"columns": "date.quarter"}, Lines),
        ({"by": ["date.year", "date.month", "store.region"], "totals": True}, Lines),
        ({"by": "date.month", "columns": "product.category"}, Lines),
        ({"by": "date.month", "top": 5}, Bars),
        ({"by": "date.weekday"}, Bars),
        ({"by": ["date.month", "date.week"]}, Bars),
        ({"by": "customer.city"}, Bars),
        ({"by": "product.category", "columns": "date.year"}, HeatMap),
    ],
)
def test_the_form_follows_the_query(shop, options, form):
    assert [type(panel) for panel in shop.query("revenue", "margin", **options).result().chart().panels] == [
        form
    ] * 2


def test_bars_are_sorted_without_totals_and_with_the_rest_last(shop):
    query = shop.query("revenue", by="customer.country", top=3, other=True, totals=True)
    [bars] = query.result().chart().panels
    *rows, _total = query.rows()
    assert list(map(str, bars.labels)) == [row[0] or "Other" for row in rows]
    assert bars.values == [float(row[1]) for row in rows]


def test_a_heat_map_has_each_cell_under_its_own_names(shop):
    query = shop.query("units", by="store", columns="product.category", totals=True)
    [heat] = query.result().chart().panels
    drawn = {
        (row, column): value
        for row, values in zip(heat.rows, heat.values, strict=True)
        for column, value in zip(heat.columns, values, strict=True)
    }
    assert drawn == {
        (store, category): units for store, _, category, units, total in query.rows() if not total
    }


def test_a_heat_map_too_wide_for_its_numbers_has_a_key(shop):
    figure = shop.query("units", by="customer.city", columns="date.month").plot()
    assert len(figure.axes) == 2 and figure._repr_png_().startswith(b"\x89PNG")


def test_what_is_left_out_is_said(shop):
    chart = shop.query("revenue", by="product").result().chart()
    assert chart.notes == ["The 25 largest of 48."]
    assert chart.panels[0].labels[0] == shop.query("revenue", by="product", top=1).rows()[0][0]


def test_gaps_namesakes_and_awkward_names(tmp_path):
    model = """
        sources: {lines: {path: lines.csv}}
        dimensions:
          date: {type: date}
          place: {source: lines, attributes: [country, city], hierarchy: [country, city]}
        facts:
          sales: {source: lines, dimensions: {date: day, place: }, measures: {amount: sum(amount)}}
    """
    lines = """
        day,country,city,amount
        2024-01-05,US,Richmond,4
        2024-02-05,UK,Richmond,3
        2024-05-05,US,$\\bad$ <b>,2
        2024-05-06,JP,_東京,-1
    """
    warehouse = load(tmp_path, model, lines=lines)
    chart = warehouse.query("amount", by="date.month").result().chart()
    assert [place - chart.panels[0].positions[0] for place in chart.panels[0].positions] == [0, 1, 4]
    assert chart.notes == ["The facts of 2024-05 end on 2024-05-06."]
    for by in (["city"], ["city", "date.month"]):
        warehouse.query("amount", by=by).plot(tmp_path / "cities.svg")
        assert {"US · Richmond", "UK · Richmond", "$\\bad$ <b>", "_東京"} <= set(
            texts(tmp_path / "cities.svg")
        )


@pytest.mark.parametrize(
    ("format", "value", "on_a_bar", "on_an_axis"),
    [
        ("$#,##0.00", -1_250_000, "-$1.25M", "-$1.25M"),
        ("money", 40_000, "40.0k", "40k"),
        ("money", 999_900, "1.00M", "999.9k"),
        ("percent", 0.4, "40.0%", "40%"),
        ("integer", 12, "12", "12"),
    ],
)
def test_short_numbers_keep_their_units(format, value, on_a_bar, on_an_axis):
    own = number_format(format, [])
    assert [write(own, value).replace("\\", "") for write in (brief, tick)] == [on_a_bar, on_an_axis]


def test_a_query_and_a_step_draw_and_still_print_their_rows(run, tmp_path):
    line = "query revenue --by product.category --columns date.year --totals"
    assert run(f"{line} --chart pivot.png")[:2] == run(line)[:2]
    assert (tmp_path / "pivot.png").read_bytes().startswith(b"\x89PNG")
    assert run("drill-down product Garden --chart garden.svg --output garden.html")[0] == 0
    assert {"Barbecue", "product.category=Garden"} <= set(texts(tmp_path / "garden.svg"))
    assert '<img src="data:image/svg+xml' in (tmp_path / "garden.html").read_text()


def test_an_empty_result_still_has_a_file(run, tmp_path):
    assert run("query revenue --by store --where date=1999 --chart none.svg")[0] == 0
    assert "There is nothing to show." in texts(tmp_path / "none.svg")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--chart a.gif", ".png or .svg"),
        ("--chart no/a.png", "no folder"),
        ("--chart a.png --explain", "no query"),
    ],
)
def test_a_chart_that_cannot_be_drawn_is_refused(run, options, message):
    code, output, error = run(f"query revenue {options}")
    assert (code, output) == (2, "") and message in error


def test_a_query_without_a_chart_does_not_import_the_means_to_draw(shop, tmp_path):
    code = f"""
import atexit, sys
from starlode.cli.main import main
atexit.register(lambda: print([name for name in sys.modules if 'matplotlib' in name or 'chart' in name]))
main(['query', 'revenue', '-C', {str(shop.project)!r}])"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, env={"XDG_STATE_HOME": tmp_path})
    assert done.stdout.splitlines()[-1] == b"[]"


def test_a_waterfall_ends_at_the_later_value(shop, tmp_path):
    result = shop.mine.why("margin", slice="date=2025-03", by=["product.category", "store"])
    [(after,)] = shop.query("margin", where="date=2025-03").rows()
    for panel in result.chart().panels:
        assert type(panel) is Waterfall and panel.before + sum(panel.changes) == pytest.approx(float(after))
    assert len(result.plot(tmp_path / "why.svg").axes) == 2


def test_a_forecast_lies_within_its_band(shop):
    result = shop.mine.forecast("revenue", horizon=3)
    _, forecast = result.chart().panels[0].series
    drawn = list(zip(forecast.band[0], forecast.values, forecast.band[1], strict=True))
    assert [value for _, value, _ in drawn[-3:]] == result.to_arrow()["forecast"].to_pylist()
    assert all(math.isnan(value) or low <= value <= high for low, value, high in drawn)
    assert result.plot().axes[0].collections


@pytest.mark.parametrize(
    ("method", "features", "options", "form"),
    [
        ("rules", [], {"basket": "sales.order_id", "item": "product", "min_support": 0.03}, Graph),
        ("cluster", ["orders", "revenue"], {"by": "customer", "clusters": 3}, Scatter),
        ("regress", ["units"], {"by": "customer", "target": "profit", "method": "tree", "depth": 2}, Tree),
        ("regress", ["units"], {"by": "customer", "target": "profit", "method": "linear"}, Bars),
    ],
)
def test_a_miner_draws_its_own_form(shop, tmp_path, method, features, options, form):
    result = shop.mine.run(method, *features, **options)
    assert [type(panel) for panel in result.chart().panels] == [form]
    result.plot(tmp_path / "mined.svg")
    assert result.chart().title in texts(tmp_path / "mined.svg")


def test_a_result_without_a_chart_says_so(shop):
    with pytest.raises(starlode.UsageError, match="no chart"):
        shop.history().plot()


def test_a_bar_is_not_named_as_if_it_held_its_undrawn_namesakes(tmp_path):
    model = """
        sources: {lines: {path: lines.csv}}
        dimensions: {place: {source: lines, attributes: [country, city], hierarchy: [country, city]}}
        facts: {sales: {source: lines, dimensions: {place: }, measures: {amount: sum(amount)}}}
    """
    rows = [("US", "Richmond", 99), ("UK", "Richmond", 1), *(("FR", f"Town {n}", 50) for n in range(30))]
    warehouse = load(tmp_path, model, lines=[("country", "city", "amount"), *rows])
    for options in ({"by": "city"}, {"by": "place", "top": 1}):
        assert warehouse.query("amount", **options).result().chart().panels[0].labels[0] == "US · Richmond"
