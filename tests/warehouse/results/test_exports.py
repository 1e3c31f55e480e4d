import csv
import datetime as dt
import io
import json
import os
import subprocess
import sys
from decimal import Decimal as D

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import starlode
from starlode.warehouse.results import workbook
from starlode.warehouse.results.result import Field, Result
from tests.warehouse.results.examples import (
    CONNECTION,
    COUNTRY,
    PIVOT,
    PIVOT_OF_TWO,
    POSITION,
    REPORT,
    REVENUE,
    ROLLED_UP,
    YEAR,
    selected,
)

SUFFIXES = ["csv", "json", "parquet", "xlsx", "html", "md"]


def strict_json(text):
    return json.loads(text, parse_float=D, parse_constant=pytest.fail)


def test_flat_csv_names_what_a_row_totals():
    assert REPORT.to_text("csv").splitlines()[-3:] == [
        ",,5.00,1.0,",
        ",,5.00,1.0,city",
        ',,1175.50,0.5,"country, city"',
    ]


def test_a_cross_tab_in_csv_has_a_column_a_member():
    assert PIVOT.to_text("csv").splitlines() == [
        "country,2023,2024,(unknown),Total,rolled_up",
        "France,,20.00,,20.00,",
        "Spain,1000.00,,3.00,1003.00,",
        "Total,1000.00,20.00,3.00,1023.00,country",
    ]


def test_json_parquet_and_arrow_keep_one_row_a_cell_without_its_position(tmp_path):
    PIVOT.write(tmp_path / "cells.parquet")
    cells = strict_json(PIVOT.to_text("json"))
    assert cells[1] == {"country": "France", "year": None, "revenue": D("20.00"), "rolled_up": "year"}
    assert cells == pq.read_table(tmp_path / "cells.parquet").to_pylist() == PIVOT.to_arrow().to_pylist()
    assert [dict(zip(PIVOT.columns, row, strict=True)) for row in PIVOT.rows()] == cells


@settings(max_examples=20)
@example([("#", D(0)), ('a,"b"\r\n\\', D("0.000000001"))])
@given(st.lists(st.tuples(st.text(), st.decimals(-(10**25), 10**25, places=9)), max_size=8))
def test_any_text_and_decimal_comes_back_from_csv_and_json(rows):
    schema = pa.schema({"t": pa.string(), "d": pa.decimal128(38, 9)})
    records = [{"t": text, "d": number} for text, number in rows]
    result = Result(pa.Table.from_pylist(records, schema), [Field("t"), Field("d")])
    assert strict_json(result.to_text("json")) == records
    _, *lines = csv.reader(io.StringIO(result.to_text("csv"), newline=""))
    assert [(text, D(number)) for text, number in lines] == rows


def test_json_holds_nothing_but_json_numbers():
    result = selected("SELECT 'nan'::DOUBLE a, [{'x': 'inf'::DOUBLE}] b, 0.1::FLOAT c, (1, 'nan'::DOUBLE) d")
    assert strict_json(result.to_text("json")) == [
        {"a": None, "b": [{"x": None}], "c": D("0.1"), "d": [1, None]}
    ]


def test_a_large_result_keeps_its_order_across_chunks():
    result = selected("FROM range(200_000) ORDER BY range DESC")
    assert [row["range"] for row in json.loads(result.to_text("json"))] == list(reversed(range(200_000)))


def test_a_list_in_csv_is_json():
    _, [items] = csv.reader(io.StringIO(Result.of([(["a, b", 'c"'],)], ["items"]).to_text("csv")))
    assert json.loads(items) == ["a, b", 'c"']


def test_a_csv_file_defuses_formulas_and_says_so_but_a_stream_is_exact(tmp_path):
    texts = ["=1+1", "+A1", "-cmd", "@x", "-5.5", "-", "a=b"]
    result = Result.of([(text, -1) for text in texts], ["=name", "n"])
    [note] = result.write(tmp_path / "out.csv")
    assert "apostrophe" in note
    written = (tmp_path / "out.csv").read_text().splitlines()
    assert written == [
        "'=name,n",
        *(f"'{text},-1" for text in texts[:4]),
        *(f"{text},-1" for text in texts[4:]),
    ]
    assert "'" not in result.to_text("csv")
    assert REPORT.write(tmp_path / "out.csv") == []


def test_a_cross_tab_in_a_csv_file_is_defused_too(tmp_path):
    assert Result.of([("=a", "@b", -1, 1)], [COUNTRY, YEAR, REVENUE, POSITION]).write(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "country,'@b\n'=a,-1\n"


def test_parquet_holds_a_sum_of_integers_exactly(tmp_path):
    selected("SELECT sum(9007199254740993) AS total").write(tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == [{"total": 2**53 + 1}]


def test_a_workbook_has_numbers_formats_and_merged_headings(tmp_path):
    PIVOT_OF_TWO.write(tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert {"B1:I1", "B2:C2", "H2:I2"} <= set(map(str, sheet.merged_cells.ranges))
    assert [sheet[cell].value for cell in ("B2", "B3", "A5", "B5", "C5", "H6")] == [
        "2023",
        "revenue",
        "Spain",
        1000,
        0.1,
        1023,
    ]
    assert (sheet["B5"].number_format, sheet["C5"].number_format) == ("#,##0.00", "#,##0.0%")
    assert (sheet["B5"].font.b, sheet["B6"].font.b, sheet.freeze_panes) == (False, True, "B4")


def test_a_workbook_changes_no_value(tmp_path):
    row = ("=1+1", "007", "<r>&</r>", dt.date(2024, 1, 5), dt.date(1850, 1, 1), 2**62, True)
    [note] = Result.of([row], list("abcdefg"), ["=a note"]).write(tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    cells = book.active[2]
    assert [cell.value for cell in cells] == [
        *row[:3],
        dt.datetime(2024, 1, 5),
        "1850-01-01",
        str(2**62),
        True,
    ]
    assert (cells[0].data_type, book["Notes"]["A1"].data_type) == ("s", "s")
    assert "1 number" in note


def test_what_a_sheet_cannot_hold_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 10)
    for select in ("FROM range(10)", "SELECT repeat('x', 40000)"):
        with pytest.raises(starlode.UsageError, match=r"\.parquet"):
            selected(select).write(tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failing_query_leaves_the_old_file(tmp_path, suffix):
    file = tmp_path / f"out.{suffix}"
    file.write_text("old")
    with pytest.raises(starlode.UsageError, match=r"^late$"):
        selected("SELECT if(range = 9000, error('late'), range) FROM range(9001)").write(file)
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "old")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_empty_cross_tab_can_be_written(tmp_path, suffix):
    empty = Result.of([], [COUNTRY, YEAR, REVENUE, ROLLED_UP, POSITION])
    empty.write(tmp_path / f"out.{suffix}")
    assert (tmp_path / f"out.{suffix}").stat().st_size
    assert empty.to_pandas().empty


def test_every_output_runs_the_query_once(tmp_path):
    runs = []
    CONNECTION.create_function("run", lambda: runs.append(1) or 1, [], "INTEGER", side_effects=True)
    result = selected("SELECT run()")
    for suffix in SUFFIXES:
        result.write(tmp_path / f"out.{suffix}")
    for use in (repr, Result.to_text, Result.to_pandas, Result.to_arrow, Result._repr_mimebundle_):
        use(result)
    assert len(runs) == len(SUFFIXES) + 5


def test_a_place_that_is_not_for_such_a_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")
    for name, format in (("pipe.csv", None), ("out.xls", None), ("no/out.csv", None), ("out.csv", "json")):
        with pytest.raises(starlode.UsageError):
            REPORT.write(tmp_path / name, format)
    REPORT.write(tmp_path / "out.txt", "table")
    assert (tmp_path / "out.txt").read_text() == REPORT.to_text()


def test_a_replaced_file_stays_private(tmp_path):
    file = tmp_path / "out.csv"
    file.touch(0o600)
    REPORT.write(file)
    assert file.stat().st_mode & 0o777 == 0o600


def test_pandas_gets_native_numbers_unless_a_digit_would_change():
    frame = selected("""
        SELECT 0.07::DECIMAL(38, 2) AS money, 12345678901234567.89 AS long, 2::HUGEINT AS total,
            nullif(9007199254740993 * range, 0) AS id, DATE '2024-01-05' AS day, ['a'] AS items
        FROM range(2)
    """).to_pandas()
    assert frame.iloc[1].tolist() == [
        0.07,
        D("12345678901234567.89"),
        2,
        2**53 + 1,
        dt.datetime(2024, 1, 5),
        ["a"],
    ]
    assert list(map(str, frame.dtypes))[:4] == ["float64", "object", "int64", "Int64"]


def test_pandas_gets_a_real_cross_tab():
    frame = PIVOT.to_pandas()
    assert (list(frame.index), list(frame.columns)) == (
        ["France", "Spain", "Total"],
        [2023, 2024, "(unknown)", "Total"],
    )
    assert frame.loc["Spain", 2023] == 1000
    assert frame.isna().loc["France", 2023]
    assert PIVOT_OF_TWO.to_pandas().loc["Total", ("Total", "margin")] == 0.4


def test_text_formats_import_no_heavy_library():
    script = """
import sys
from tests.warehouse.results.examples import PIVOT, REPORT
texts = [result.to_text(format) for result in (PIVOT, REPORT) for format in ("table", "csv", "json")]
print(*{"numpy", "pandas", "pyarrow"} & sys.modules.keys(), end="")
"""
    root = __file__.rpartition("tests")[0]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root) == b""
