"""Workbooks, JSON, Parquet and compressed files."""

import bz2
import datetime as dt
import gzip
import io
import json
import lzma
import zipfile
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from starlode.etl.reading import sheet_names, unpack
from starlode.warehouse.errors import DataError


def workbook(path, edit=None, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
        if edit:
            edit(sheet)
    return path


def zipped(**files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def parquet(**columns):
    pq.write_table(pa.table(columns), data := io.BytesIO())
    return data.getvalue()


def test_cells_keep_their_values(read, tmp_path):
    header = ["zip", "code", "amount", "day", "at", "paid"]
    row = ["01067", 17850, 0.1 + 0.2, dt.date(2024, 1, 2), dt.datetime(2024, 1, 2, 9, 30), True]
    result = read(workbook(tmp_path / "a.xlsx", Orders=[header, *[row] * 400, [1, "A7", "1,000.5"]]))
    assert result.rows[0] == ("01067", "17850", Decimal("0.3"), *row[3:])
    assert result.rows[-1] == ("1", "A7", Decimal("1000.5"), None, None, None)


def test_a_table_is_found_among_titles_totals_and_notes(read, tmp_path):
    table = [
        ["shop", "day", "amount"],
        ["East", dt.date(2024, 1, 2), 1.5],
        [],
        ["West", dt.date(2024, 1, 3), 2],
    ]
    rows = [[], ["Sales"], [], *table, ["Total", None, 3.5], [], ["Prices include tax"]]
    result = read(
        workbook(tmp_path / "a.xlsx", Cover=[["Monthly report"]], Data=[[None, *row] for row in rows])
    )
    assert (list(result.types), result.column("shop")) == (table[0], ["East", "West"])
    assert (result.how, result.places) == ("workbook, sheet 'Data' of 2, header on row 4", [(0, 5), (0, 7)])


def test_a_sheet_is_chosen_by_name(read, tmp_path):
    path = workbook(tmp_path / "a.xlsx", Orders=[["x", "y"], [1, 1]], Returns=[["x", "y"], [2, 2]])
    assert sheet_names(path) == ["Orders", "Returns"]
    assert (read(path).column(), read(path, sheet="returns").column()) == ([1], [2])
    with pytest.raises(DataError, match="Did you mean 'Returns'"):
        read(path, sheet="Retruns")


def test_a_merged_label_belongs_to_each_row_and_a_merged_amount_to_one(read, tmp_path):
    def merge(sheet):
        sheet.merge_range("A2:A3", "East")
        sheet.merge_range("C2:C3", 5)

    rows = [["region", "shop", "freight"], [None, "a"], [None, "b"], ["West", "c", 1]]
    result = read(workbook(tmp_path / "a.xlsx", merge, Data=rows))
    assert result.rows == [("East", "a", 5), ("East", "b", None), ("West", "c", 1)]


def test_a_formulas_error_is_rejected(read, tmp_path):
    path = workbook(
        tmp_path / "a.xlsx",
        lambda sheet: sheet.write_formula("B4", "=1/0", None, "#DIV/0!"),
        Data=[["name", "x"], ["a", 1], ["b", 2], ["c"]],
    )
    assert read(path).rejects == [(4, "x", "#DIV/0!", "it is not a number")]


def test_numbers_in_cells_are_not_affected_by_the_decimal_setting(read, tmp_path):
    path = workbook(tmp_path / "a.xlsx", Data=[["name", "x"], ["a", 1.234], ["b", "1.234,5"]])
    assert read(path, decimal=",").column() == [Decimal("1.234"), Decimal("1234.5")]


def test_an_opendocument_sheet_is_read(read):
    cell = '<table:table-cell office:value-type="{}" {}><text:p>{}</text:p></table:table-cell>'
    rows = [
        [cell.format("string", "", "zip"), cell.format("string", "", "x")],
        [cell.format("string", "", "007"), cell.format("float", 'office:value="2.5"', "2,5")],
    ]
    table = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Data">{table}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    files = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content}
    document = zipped(**files, **{"META-INF/manifest.xml": "<manifest/>"})
    assert read(document, suffix=".ods").rows == [("007", Decimal("2.5"))]


def test_a_files_content_outweighs_its_name(read, tmp_path):
    assert read("x\ty\n1\t2\n", suffix=".xls").rows == [(1, 2)]
    assert read(workbook(tmp_path / "b.csv", Data=[["x", "y"], [1, 2]])).rows == [(1, 2)]


RECORDS = [
    {"id": "007", "price": 19.9, "on": "2024-01-05", "ship": {"city": "Köln"}, "tags": ["a"]},
    {"id": "8", "price": 3, "on": None, "big": 123456789012345678},
]
ARRAY = json.dumps(RECORDS, ensure_ascii=False, indent=1)
LINES = "\n".join(map(json.dumps, RECORDS))


@pytest.mark.parametrize(
    ("content", "suffix"),
    [
        (ARRAY, ".json"),
        (LINES, ".json"),
        (LINES.replace("\n", "\r\n\r\n"), ".jsonl"),
        (ARRAY.encode("utf-8-sig"), ".json"),
        (ARRAY.encode("utf-16"), ".json"),
        (json.dumps({"count": 2, "orders": RECORDS}), ".json"),
        (gzip.compress(LINES.encode()), ".ndjson.gz"),
    ],
    ids=["array", "lines", "empty lines", "byte-order mark", "UTF-16", "wrapped", "compressed"],
)
def test_json_records_are_rows(read, content, suffix):
    result = read(content, suffix=suffix)
    assert list(result.types) == ["id", "price", "on", "ship.city", "tags", "big"]
    assert result.rows == [
        ("007", Decimal("19.9"), dt.date(2024, 1, 5), "Köln", '["a"]', None),
        ("8", 3, None, None, None, 123456789012345678),
    ]
    assert result.places == [(0, 1), (0, 2)]


def test_a_json_key_that_first_appears_late_is_a_column(read):
    result = read('{"a": 1}\n' * 30_000 + '{"A": 2, "x": 1.5}\n', "[]", suffix=".json")
    assert result.fetch("SELECT sum(a), sum(x) FROM {}") == [(30_002, Decimal("1.5"))]


@pytest.mark.parametrize(
    ("usual", "late", "expected"),
    [
        ({"a": 1}, [{"a": 1, "b": 2}], {"x.b": [2]}),
        (None, ["word", {"a": 1}], {"x": ["word", '{"a":1}']}),
        ({}, ["word", {"a": 1}], {"x": ["word", '{"a":1}']}),
        ('"y": 1}', [{"y": 2}], {"x": ['{"y":2}']}),
    ],
)
def test_late_json_values_of_another_shape_are_kept(read, usual, late, expected):
    result = read("\n".join(json.dumps({"x": x}) for x in [usual] * 60 + late), suffix=".jsonl")
    assert {name: result.column(name)[60:] for name in expected} == expected


def test_a_later_json_file_may_lack_a_rare_key_but_no_other(read):
    plain = '{"a": 1, "b": 2}\n'
    first = read(2 * plain + '{"a": 1, "b": 2, "coupon": {"off": 1.5}}', suffix=".jsonl")
    second = read('{"a": 1, "b": 2, "coupon": null}', suffix=".jsonl", after=first)
    third = read(plain, suffix=".jsonl", after=second)
    assert third.rows == [(1, 2, None, None)]
    assert "has 'coupon', 'coupon.off'" in third.notes
    with pytest.raises(DataError, match="'b', which earlier rows have"):
        read('{"a": 1}', suffix=".jsonl", after=third)


def test_an_empty_json_export_after_a_load_has_no_rows(read):
    assert read("[]", suffix=".json", after=read('[{"a": 1}]', suffix=".json")).rows == []


def test_one_order_with_its_lines_is_not_mistaken_for_a_wrapper_in_json_lines(read):
    assert read('{"id": 1, "lines": [{"n": 1}]}\n', suffix=".jsonl").rows == [(1, '[{"n":1}]')]


@pytest.mark.parametrize(
    ("content", "suffix", "message"),
    [
        ('{"a": 1}\n{"a": \n', ".jsonl", "Malformed JSON"),
        ("[1, 2]", ".json", "not objects"),
        ('{"a": [{"x": 1}], "b": [{"x": 1}]}', ".json", "several tables: a, b"),
        (parquet(x=[1])[:-9], ".parquet", "Cannot read the Parquet file"),
        (b"", ".parquet", "empty or damaged"),
        (zipped(a="1")[:-9], ".xlsx", "Cannot read the workbook"),
        (gzip.compress(b"x\n" + b"1\n" * 999)[:-12], ".csv.gz", "Cannot unpack"),
        (zipped(a="1", b="2"), ".zip", "holds 2 files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_named(read, content, suffix, message):
    with pytest.raises(DataError, match=message) as caught:
        read(content, suffix=suffix)
    assert caught.value.location == f"a{suffix}"


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        (".csv.gz", gzip.compress),
        (".csv.bz2", bz2.compress),
        (".CSV.XZ", lzma.compress),
        (".csv.zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
        (".zip", lambda data: zipped(**{"export/a.csv": data, "__MACOSX/._a.csv": ""})),
    ],
)
def test_a_compressed_file_reads_like_the_plain_one(read, suffix, compress):
    assert read(compress("x;y\n1,5;Köln\n".encode("cp1252")), suffix=suffix).rows == [
        (Decimal("1.5"), "Köln")
    ]


def test_a_file_that_unpacks_without_end_is_refused(read, monkeypatch):
    monkeypatch.setattr(unpack, "_ALWAYS_ALLOWED", 0)
    with pytest.raises(DataError, match="over 1,000 times its size"):
        read(bz2.compress(bytes(2_000_000)), suffix=".csv.bz2")


def test_parquet_keeps_its_types_and_floats_of_money_become_decimals(read):
    result = read(
        parquet(
            small=pa.array([1, 2], pa.int8()),
            code=["007", "NA"],
            digits=["1", "2"],
            money=[19.99, 0.1 + 0.2],
            single=pa.array([0.1, float("nan")], pa.float32()),
            customer=[17850.0, None],
            ratio=[1 / 3, 1e-12],
            gaps=[1.5, float("nan")],
            tiny=[1e-12, 0.0],
            exact=pa.array([Decimal("1.50"), None], pa.decimal128(10, 2)),
            nothing=[None, None],
            listed=[[1], []],
        ),
        suffix=".parquet",
    )
    assert result.rows == [
        (
            1,
            "007",
            "1",
            Decimal("19.99"),
            Decimal("0.1"),
            17850,
            1 / 3,
            1.5,
            1e-12,
            Decimal("1.5"),
            None,
            [1],
        ),
        (2, "NA", "2", Decimal("0.3"), None, None, 1e-12, None, 0.0, None, None, []),
    ]
    assert (result.types["customer"], result.places) == ("BIGINT", [(0, 1), (0, 2)])


def test_parquet_files_of_differing_types_lose_nothing(read):
    result = read(parquet(x=[1], y=[7]), parquet(Y=["007"], X=[2.5]), suffix=".parquet")
    assert result.rows == [(1, "7"), (Decimal("2.5"), "007")]


def test_a_later_parquet_file_may_hold_wider_numbers(read):
    result = read(parquet(x=pa.array([1], pa.int8())), parquet(x=[2**40]), suffix=".parquet")
    assert result.rows == [(1,), (2**40,)]


def test_a_parquet_column_may_have_any_name(read):
    content = parquet(file_index=[1], _part=[1], _file=[7], rowid=[9])
    result = read(content, content, suffix=".parquet")
    assert (result.rows, result.places) == ([(1, 1, 7, 9)] * 2, [(0, 1), (1, 1)])


def test_parquet_text_is_read_as_numbers_or_dates_where_the_model_needs_them(read):
    result = read(parquet(x=["1.5"], day=["2024-01-05"]), suffix=".parquet", measure="sum(x)", date="day")
    assert result.rows == [(Decimal("1.5"), dt.date(2024, 1, 5))]


def test_a_parquet_column_that_changes_its_kind_stops_the_read(read):
    first = read(parquet(x=[1]), suffix=".parquet")
    with pytest.raises(DataError, match="'x' held whole numbers and now holds dates"):
        read(parquet(x=[dt.date(2024, 1, 5)]), suffix=".parquet", after=first)


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.parquet", parquet(year=[1])), ("a.csv", b"year\n1"), ("a.json", b'[{"year":1}]')],
    ids=["parquet", "csv", "json"],
)
def test_a_folders_name_neither_overwrites_a_column_nor_is_a_pattern(read, tmp_path, name, content):
    path = tmp_path / "year=1999" / "it's [1]*" / name
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    assert read(path).rows == [(1,)]
