"""Reports: their periods, their one snapshot, and their files."""

import openpyxl
import pytest

import starlode
from starlode.cli.main import main
from tests.cube.projects import load

MODEL = """
sources: {lines: {path: "*.csv"}}
dimensions: {date: {type: date}}
facts:
  sales: {source: lines, dimensions: {date: day}, attributes: [item], measures: {amount: sum(amount)}}
queries:
  total: {measures: amount}
  by_item: {measures: amount, by: item}
reports:
  short: [total, by_item]
  monthly:
    title: Sales <b>
    queries:
      "Items: <all>": by_item
      Three periods: {query: total, periods: 3}
      History: {query: total, dated: false}
"""
LINES = """
day,item,amount
2023-12-31,a,1
2024-01-15,a,10
2024-02-15,b,100
2024-03-01,=a,1000
2024-03-09,<i>,10000
"""


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    return load(tmp_path_factory.mktemp("reports"), MODEL, lines=LINES)


@pytest.mark.parametrize(
    ("period", "spelt", "own", "three"),
    [
        ("2024-02", "2024-02", 100, 111),
        ("Feb 2024", "2024-02", 100, 111),
        ("february-2024", "2024-02", 100, 111),
        ("02/2024", "2024-02", 100, 111),
        ("Q1 2024", "2024-Q1", 11110, 11111),
        ("9 Mar 2024", "2024-03-09", 10000, 10000),
        ("Feb 2024..Mar 2024", "2024-02 to 2024-03", 11100, 11111),
        ("latest month", "2024-03", 11000, 11110),
        ("2024-Q1", "2024-Q1", 11110, 11111),
        (2023, "2023", 1, 1),
        ("2024-02..2024-03", "2024-02 to 2024-03", 11100, 11111),
        ("2024-03-09", "2024-03-09", 10000, 10000),
    ],
)
def test_the_period_cuts_each_dated_part(sales, period, spelt, own, three):
    report = sales.report("monthly", period=period)
    assert report.title == f"Sales <b>, {spelt}"
    assert [sum(row[-1] for row in part.rows()) for part in report.parts.values()] == [own, three, 11111]


def test_a_list_of_names_is_a_report_of_everything(sales):
    report = sales.report("short")
    assert list(report.parts) == ["Total", "By item"] and report.parts["Total"].rows() == [(11111,)]


def test_a_load_meanwhile_changes_no_part(tmp_path):
    warehouse = load(tmp_path, MODEL, lines=LINES)
    report = warehouse.report("short")
    (tmp_path / "more.csv").write_text("day,item,amount\n2024-04-01,a,5\n")
    warehouse.load()
    assert warehouse.query("amount").rows() == [(11116,)]
    assert report.parts["Total"].rows() == [(11111,)]


def test_a_workbook_has_a_sheet_for_each_part(sales, tmp_path):
    sales.report("monthly", period="2024-03").write(tmp_path / "march.xlsx")
    book = openpyxl.load_workbook(tmp_path / "march.xlsx")
    assert book.sheetnames == ["Items <all>", "Three periods", "History 2", "Notes"]
    assert list(book.worksheets[0].values) == [("sales.item", "amount"), ("<i>", 10000), ("=a", 1000)]
    assert book.worksheets[0]["A3"].data_type == "s"
    assert ("The facts end on 2024-03-09.",) in book["Notes"].values


def test_a_page_needs_no_other_file(sales, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="0"):
        main(["report", "monthly", "--period", "2024-03", "-C", str(sales.project)])
    page = (tmp_path / "monthly.html").read_text()
    assert "<h1>Sales &lt;b&gt;, 2024-03</h1>" in page and "&lt;i&gt;" in page and "11,110" in page
    assert page.count("src=") == page.count('src="data:image/svg+xml') == 1


@pytest.mark.parametrize(
    ("name", "period", "file", "message"),
    [
        ("montly", None, "a.html", "Did you mean 'monthly'"),
        ("monthly", "2024-13", "a.html", "2024-13"),
        ("monthly", "01/02/2024", "a.html", "Write it like"),
        ("monthly", "Smarch 2024", "a.html", "Write it like"),
        ("monthly", "2024-01,2024-03", "a.html", "not one period"),
        ("monthly", "2024-01..", "a.html", "not one period"),
        ("monthly", None, "a.pdf", ".xlsx or .html"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(sales, tmp_path, name, period, file, message):
    with pytest.raises(starlode.UsageError, match=message):
        sales.report(name, period=period).write(tmp_path / file)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("report", "message"),
    [("[totl]", "Did you mean 'total'"), ("{queries: [total], period: soon}", "soon")],
)
def test_a_wrong_report_is_an_error_of_the_model(tmp_path, report, message):
    with pytest.raises(starlode.ModelError, match=message):
        load(tmp_path, f"{MODEL}  wrong: {report}\n", lines=LINES)


@pytest.mark.parametrize(
    ("name", "period", "message"),
    [
        ("monthly", "2024-04", "no facts for 2024-04. The facts end on 2024-03-09."),
        ("monthly", "2022", "no facts for 2022. The facts start on 2023-12-31."),
        ("short", "2024-02-01", "Every part of the report is empty for 2024-02-01."),
    ],
)
def test_an_empty_report_fails_and_writes_no_file(sales, tmp_path, capsys, name, period, message):
    with pytest.raises(SystemExit, match="1"):
        main(["report", name, "--period", period, "-C", str(sales.project), "-o", str(tmp_path / "r.html")])
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_fiscal_year_is_named_and_so_is_a_later_part_that_falls_short(tmp_path):
    model = """
        sources: {lines: {path: lines.csv}, refunds: {path: refunds.csv}}
        dimensions: {date: {type: date, fiscal_year_start: 3}}
        facts:
          sales: {source: lines, dimensions: {date: day}, measures: {amount: sum(amount)}}
          returns: {source: refunds, dimensions: {date: day}, measures: {refunded: sum(amount)}}
        queries: {sold: {measures: amount}, back: {measures: refunded}}
        reports: {both: [sold, back]}
    """
    warehouse = load(tmp_path, model, lines=LINES, refunds="day,amount\n2024-01-20,3\n")
    report = warehouse.report("both", period="2023-03..2024-02")
    assert report.title == "Both, FY2024" and report.parts["Sold"].rows() == [(111,)]
    assert report.about[1:] == ("The facts of returns end on 2024-01-20.",)
