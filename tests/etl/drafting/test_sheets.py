"""A workbook with a sheet for each period is one table."""

import pytest
import xlsxwriter

import starlode
from starlode.etl.drafting.sheets import sheet_series
from starlode.etl.reading import stacks
from tests.etl.drafting.projects import draft


def month(number, *more):
    rows = [(f"2024-{number:02}-{day:02}", f"item {day}", number * 100 + day) for day in (1, 2, 3)]
    return [("Date", "Item", "Amount"), *rows, *more]


def write(path, sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


SHEETS = {
    "Summary": [("Month", "Sum"), ("Jan", 306), ("Feb", 606)],
    "Jan": month(1, ("Total", None, 306)),
    "Feb": [("February's sales",), (), *(row[::-1] for row in month(2))],
    "Mar": [],
}


@pytest.fixture
def drafted(tmp_path):
    return draft(tmp_path, write(tmp_path / "sales.xlsx", SHEETS))


def test_months_make_one_fact_that_takes_in_the_next_month(drafted, tmp_path):
    assert "One that is added is read too" in drafted.comments
    by_sheet = "select sheet, sum(amount) from sales group by 1"
    assert dict(drafted.sql(by_sheet)) == {"Jan": 306, "Feb": 606}
    write(tmp_path / "sales.xlsx", SHEETS | {"Jan": month(1, ("2024-01-09", "late", 1)), "Apr": month(4)})
    assert drafted.warehouse.load().added == 4
    assert dict(drafted.sql(by_sheet)) == {"Jan": 307, "Feb": 606, "Apr": 1206}
    [row] = drafted.warehouse.drill_through("sales", where="date=2024-02-01", source=True).rows()
    assert {"sales.xlsx", 20_000_004, "Feb"} <= set(row)


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("Q1", month(1) + month(2)[1:], "'Q1': Most rows of this sheet are also in earlier ones"),
        ("Total", month(9), "named as a total"),
        ("Staff", [("Name", "Age"), ("Ann", 30)], "does not have the columns"),
        ("Apr", month(4, ("2024-04-09", "x", "12 or so")), "40000005"),
    ],
)
def test_a_later_sheet_that_does_not_belong_stops_the_load(drafted, tmp_path, name, rows, message):
    write(tmp_path / "sales.xlsx", SHEETS | {name: rows})
    with pytest.raises(starlode.DataError) as stopped:
        drafted.warehouse.load()
    assert message in str(stopped.value).replace(",", "")


def test_the_rows_of_very_many_sheets_keep_numbers_that_fit_in_an_id(drafted, monkeypatch):
    monkeypatch.setattr(stacks, "ROWS", 400)
    drafted.warehouse.load()
    [row] = drafted.warehouse.drill_through("sales", where="date=2024-02-01", source=True).rows()
    assert row[:2] == ("sales.xlsx", 204)


def test_a_copied_sheet_is_noticed_although_another_workbook_has_its_rows_too(drafted, tmp_path):
    model = tmp_path / "starlode.yaml"
    model.write_text(model.read_text().replace("path: sales.xlsx", "path: sales*.xlsx"))
    write(tmp_path / "sales_new.xlsx", SHEETS | {"Jan (2)": month(1)})
    with pytest.raises(starlode.DataError, match="Most rows of this sheet"):
        starlode.open(tmp_path).load()


@pytest.mark.parametrize(
    ("names", "found"),
    [
        ("Jan|Février|Q1", [("*", ["Q1"])]),
        ("Sales 2023|Sales 2024|Costs 2023|Costs 2024", [("sales*", []), ("costs*", [])]),
        ("Week 1|Week 2|Notes", [("*", ["Notes"])]),
        ("Sheet1|Sheet2|Actual|Budget|Sales (2)|Sales (3)", []),
    ],
)
def test_only_periods_make_a_series(names, found):
    assert [(series.pattern, series.others) for series in sheet_series(names.split("|"))] == found
