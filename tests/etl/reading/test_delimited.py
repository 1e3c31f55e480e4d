"""Delimited files as people save them."""

import csv
import datetime as dt
import io
from decimal import Decimal

import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from starlode.warehouse.errors import DataError

CLEAN = "id,day,city,amount\n1,2024-01-05,Köln,10.50\n2,2024-01-17,Malmö,2.25\n3,2024-02-03,Oslo,7.00\n"
ROWS = [
    (1, dt.date(2024, 1, 5), "Köln", Decimal("10.5")),
    (2, dt.date(2024, 1, 17), "Malmö", Decimal("2.25")),
    (3, dt.date(2024, 2, 3), "Oslo", Decimal(7)),
]
TYPES = {"id": "BIGINT", "day": "DATE", "city": "VARCHAR", "amount": "DECIMAL(18,2)"}
HEADER, BODY = CLEAN.split("\n", 1)


def long_file(rows=5_000):
    return HEADER + "\n" + "".join(f"{n},2024-01-05,Oslo,1.25\n" for n in range(rows))


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "all quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.split()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "DOS end of file": CLEAN + "\x1a",
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "Excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Sales report\n\n" + CLEAN,
    "comma-padded title": "Sales report,,,\nAll shops,,,\n,,,\n" + CLEAN,
    "title with a comma": "Sales, 2024\n" + CLEAN.replace(",", ";").replace(".", ","),
    "settings above the header": "Report:,Sales,by shop\nFrom:,2024-01-01,\n\n" + CLEAN,
    "groups above the header": "Order,,Place,Money\n" + CLEAN,
    "comments": "# exported by the till\n# version 2\n" + CLEAN,
    "units under the header": f"{HEADER}\n,,,EUR\n{BODY}",
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "empty rows": CLEAN.replace("\n2", "\n,,,\n , ,,\n2") + ",,,\n,,,\n",
    "delimiter after every row": CLEAN.replace("\n", ",\n"),
    "delimiter after the data's rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "delimiter after the header": f"{HEADER},\n{BODY}",
    "empty first column": "," + CLEAN.replace("\n", "\n,")[:-1],
    "padded header": CLEAN.replace("id,day", " id ,day "),
    "footnote": CLEAN + "Source: the till\n",
    "padded footnotes": CLEAN + ",,,\nPrices include tax,,,\nRows:,3,,\n",
    "row count": CLEAN + "\n(3 rows affected)\n",
    "total": CLEAN + "Total,,,19.75\n",
    "total in a column of text": CLEAN + ",,Grand Total,19.75\n",
    "total without a label": CLEAN + ",,,19.75\n",
    "short total": CLEAN + "Total,19.75\n",
    "total and footnote": CLEAN + "TOTAL:,,,19.75\n\nPrinted by the till\n",
    "subtotals": CLEAN.replace("\n3", "\n,,January Total,12.75\n3") + ",,Total,19.75\n",
    "repeated header": CLEAN.replace("\n2", f"\n{HEADER}\n2"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, form):
    result = read(FORMS[form])
    assert (result.types, result.rows, result.rejects) == (TYPES, ROWS, [])


def test_the_report_says_how_a_file_was_read_and_what_was_left_out(read):
    text = "Sales\n\n" + (CLEAN + "Total,,,19.75\n\nSource: the till\n").replace(",", ";")
    result = read(text.encode("cp1252"))
    assert result.how == "CSV, Windows-1252, semicolons, header on row 3"
    assert "Left out 1 total row, in a.csv, row 7." in result.notes
    assert "left out 1 footnote row, from row 9: 'Source: the till'" in result.notes
    assert result.batch.skipped == 2


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("a,b\n1,x\n2,y\n", [2, 3]),
        ("Title\n\na,b\n1,x\n2,y\n", [4, 5]),
        ("a,b\n1,x\n\n\n2,y\n,\n3,z\n\n", [2, 5, 7]),
        ('a,b\n1,"two\nlines"\n2,y\n', [2, 3]),
        ('"first\nname",b\n1,x\n2,y\n', [2, 3]),
        ("a\n1\n\n2\n", [2, 4]),
    ],
)
def test_rows_are_numbered_as_a_spreadsheet_shows_them(read, text, rows):
    assert read(text).places == [(0, row) for row in rows]


def test_rows_keep_their_numbers_when_files_are_scanned_in_parallel(read, connection, tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in range(3)]
    for file, path in enumerate(paths):
        select = f"SELECT {file} AS file, range + 2 AS number, md5(range::VARCHAR) AS text FROM range(130000)"
        connection.execute(f"COPY ({select}) TO '{path}'")
    connection.execute("SET preserve_insertion_order = false")
    try:
        result = read(*paths, nulls=tuple("abcdefghij"))
    finally:
        connection.execute("RESET preserve_insertion_order")
    assert result.fetch("SELECT count(*) FROM {} WHERE file = _file AND number = _row") == [(390_000,)]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("9,2024-01-05,Bonn, West,1.00", "5 values where the header has 4"),
        ("9,2024-01-05", "2 values where the header has 4"),
        ('9,2024-01-05,"Bonn,1.00', "a quote is not closed"),
    ],
)
@pytest.mark.parametrize("start", [CLEAN, long_file()], ids=["early", "late"])
def test_a_ragged_row_is_named_and_the_others_are_read(read, start, line, reason):
    result = read(f'{start}{line}\n10,2024-01-05,"Ulm",1.00\n')
    assert result.rejects == [(start.count("\n") + 1, None, line, reason)]
    assert (result.types, result.batch.rows) == (TYPES, start.count("\n"))


def test_a_ragged_row_that_ends_in_an_empty_value_is_not_shifted(read):
    rows = "".join(f"{n},Main St,Oslo,\n" for n in range(300))
    result = read(f"id,street,city,note\n{rows}7,12, rue Haute,Lyon,\n")
    assert [reject[0] for reject in result.rejects] == [302]


def test_a_ragged_row_does_not_spill_into_an_unused_column(read):
    result = read(long_file().replace("\n", ",\n") + "9,2024-01-05,Bonn, West,1.00\n")
    assert (list(result.types), result.rejects[0][3]) == (list(TYPES), "a value under no header")


def test_an_exporter_may_leave_out_empty_last_values(read):
    text = "id,name,note\n1,a\n2,b,late\n3,c\n"
    result = read(text)
    assert result.column("note") == [None, "late", None]
    assert "filled 2 short rows" in result.notes
    assert len(read(text, short_rows="reject").rejects) == 2
    assert read(CLEAN + "4,2024-01-05,Ulm\n", short_rows="pad").column("amount")[-1] is None


@pytest.mark.parametrize(
    ("cell", "value"),
    [('5" disk', '5" disk'), ('"Big" box', '"Big" box'), (r'"a \"b\", c"', 'a "b", c'), ('"a,b" ', "a,b ")],
)
def test_quotes_that_break_the_rules_are_read_as_meant(read, cell, value):
    assert read(f"id,x,n\n1,plain,2\n2,{cell},3\n3,last,4\n").column()[1].strip() == value.strip()


@pytest.mark.parametrize(
    "last",
    ["Total,France,,500", "Colgate Total,US,,12", "Shell,UK,,30", "Widget,,,"],
)
def test_a_last_row_of_data_is_never_taken_for_a_total_or_a_footnote(read, last):
    result = read(f"name,country,note,amount\nBP,UK,,10\nEni,Italy,new,20\n{last}\n")
    assert result.column("name")[-1] == last.split(",")[0]
    assert not result.rejects


def test_a_row_that_may_be_a_total_is_rejected_until_the_model_says(read):
    text = "shop,amount\nEast,10\nWest,20\nTotal,45\n"
    assert "total_rows" in read(text).rejects[0][3]
    assert read(text, total_rows="skip").column("amount") == [10, 20]
    assert read(text, total_rows="keep").column("amount") == [10, 20, 45]
    assert read(text.replace("45", "30")).column("amount") == [10, 20]


def test_a_row_without_a_key_is_no_total_for_adding_up_by_chance(read):
    assert read("code,x\nB,10\nC,20\n,30\n").column() == [10, 20, 30]


def test_a_sparse_last_row_with_a_letter_in_its_key_is_no_footnote(read):
    assert read(CLEAN + "C4,,Ulm,\n").column("id") == ["1", "2", "3", "C4"]


def test_a_total_adds_up_in_any_spelling(read):
    assert read("shop;amount\nEast;1.000,50 €\nWest;20,25 €\nSumme;1.020,75 €\n").column("shop") == [
        "East",
        "West",
    ]


def test_a_file_without_a_header_is_refused_until_the_model_says(read):
    with pytest.raises(DataError, match="header_row: 0"):
        read(BODY)
    result = read(BODY, header_row=0)
    assert (list(result.types), result.rows) == ([f"column_{n}" for n in (1, 2, 3, 4)], ROWS)


@pytest.mark.parametrize(
    "header", ["shop,2023,2024,2025", "shop,1,2,3", "shop,2024-01-01,2024-02-01,2024-03-01"]
)
def test_periods_are_names_of_columns(read, header):
    assert list(read(f"{header}\nEast,5,6,7\nWest,8,9,10\n").types) == header.split(",")


def test_a_table_of_only_text_keeps_its_first_row_as_the_header(read):
    result = read("code,,name\nNA,x,Namibia\nNO,y,Norway\nSE,z,\n")
    assert list(result.types) == ["code", "column_2", "name"]
    assert result.column("code") == ["NA", "NO", "SE"]


def test_repeated_and_reserved_names_are_made_distinct(read):
    assert list(read("a,A,a_2,_id,_row\n1,2,3,4,5\n").types) == ["a", "A_3", "a_2", "source_id", "source_row"]


def test_values_that_hold_another_delimiter_do_not_mislead(read):
    assert read("id,x\n1,a;b;c\n2,d;e;f\n").column() == ["a;b;c", "d;e;f"]
    assert read("x\n1,5\n2\n3,25\n").column() == [1.5, 2, 3.25]
    assert read("x\na;b\nc\nd\ne\n").column() == ["a;b", "c", "d", "e"]


def test_every_guess_has_a_setting(read):
    text = "a~b\nid~x\n1~'Łódź~Śródmieście'\n".encode("cp1250")
    result = read(text, encoding="windows-1250", delimiter="~", quote="single", header_row=2)
    assert result.rows == [(1, "Łódź~Śródmieście")]
    assert read('id\tx\n1\t"a\n2\tb"\n', delimiter="tab", quote="none").column() == ['"a', 'b"']


def test_an_accent_far_into_the_file_decides_its_encoding(read):
    result = read((long_file(200_000) + "1,2024-01-05,Köln,1.00\n").encode("cp1252"))
    assert result.fetch("SELECT max(_row) FROM {} WHERE city = 'Köln'") == [(200_002,)]


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "not utf-8 text"),
        (bytes(range(256)) * 4, {}, "not a text file"),
        ("<!DOCTYPE html><p>Please sign in", {}, "a web page"),
        ("", {}, "no table here"),
        (CLEAN, {"header_row": 9}, "Row 9 is empty"),
        ("x" * 3_000_000, {}, "at most 2,000,000 bytes"),
        (",".join(f"c{n}" for n in range(5_000)), {}, "at most 4,096 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_what_is_no_table_is_refused_by_name(read, content, settings, message):
    with pytest.raises(DataError, match=message) as caught:
        read(content, **settings)
    assert caught.value.location == "a.csv"


TEXT = st.text(st.sampled_from("ab é,;\"\n\r\t\\'|"), max_size=6).map(lambda text: f"x{text}y")


@settings(max_examples=40)
@given(
    rows=st.lists(
        st.tuples(st.integers(-(10**15), 10**15), TEXT, st.decimals(-999, 999, places=2), TEXT),
        min_size=1,
        max_size=6,
    ),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from([[], [["Report"]], [["Report", "", "", ""], []]]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_a_csv_writer_writes_is_read_back(read, rows, delimiter, quoting, title, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([*title, ["n", "a", "d", "b"], *rows])
    result = read(text.getvalue().encode(encoding))
    assert result.rows == rows
    assert result.places == [(0, len(title) + 2 + at) for at in range(len(rows))]


def places(names, encoding):
    rows = (f"{n};{name};2024-01-15;{n},50\n" for n, name in enumerate(names.split() * 50))
    return ("id;x;day;amount\n" + "".join(rows)).encode(encoding)


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        ("Москва Казань Самара Иванов Молоко", "cp1251"),
        ("Москва Казань Самара Иванов Молоко", "koi8-r"),
        ("서울 부산 사과 우유", "cp949"),
        ("Müller Schäfer Größe Straße", "cp1252"),
        ("José María Muñoz Peña Cádiz", "cp1252"),
    ],
)
def test_other_alphabets_and_western_accents_need_no_setting(read, names, encoding):
    assert set(read(places(names, encoding)).column()) == set(names.split())


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        ("Łódź Kraków Gdańsk Wrocław", "Windows-1250"),
        ("Wrocław Opole", "Windows-1250"),
        ("Plzeň Dvořák Ústí", "Windows-1250"),
        ("İstanbul Eskişehir Muğla", "Windows-1254"),
        ("Tromsø Oslo", "Windows-1252"),
        ("£a 12°C 5m² µg", "Windows-1252"),
    ],
)
def test_letters_too_few_to_tell_are_refused_with_the_encoding_that_reads_them(read, names, encoding):
    with pytest.raises(DataError, match="too few of its letters") as caught:
        read(places(names, encoding))
    assert f"`encoding: {encoding}`" in caught.value.hint
    assert set(read(places(names, encoding), encoding=encoding).column()) == set(names.split())


@pytest.mark.parametrize(("names", "encoding"), [("東京 りんご 鈴木", "cp932"), ("台北 高雄 蘋果", "big5")])
def test_a_rarer_encoding_is_asked_for(read, names, encoding):
    with pytest.raises(DataError, match="too few of its letters"):
        read(places(names, encoding))
    assert set(read(places(names, encoding), encoding=encoding).column()) == set(names.split())


def test_an_accent_in_one_character_or_two_is_the_same(read):
    result = read("id,caf\u00e9\n1,K\u00f6ln\n", "id,cafe\u0301\n2,Ko\u0308ln\n")
    assert (list(result.types), result.rows) == (["id", "café"], [(1, "Köln"), (2, "Köln")])


def test_an_accent_in_a_typed_table_matches_one_in_a_text_file(read, reader, fetched):
    city = "Ko\u0308ln"
    table = fetched(reader(python=True).read_frame(pyarrow.table({"x": [city]})))
    assert table.column() == read(f"id,x\n1,{city}\n").column()


def test_one_stray_byte_does_not_garble_a_file_of_utf8(read):
    with pytest.raises(DataError, match="not UTF-8"):
        read(places("Köln Malmö Łódź", "utf-8") + "9;Café;2024-01-15;1,50\n".encode("cp1252"))


def test_a_late_ragged_row_in_one_file_leaves_the_others_rows_in_place(read):
    good = long_file(300)
    result = read(good, good + "1,2024-01-05,Bonn,1.00,x\n1,2024-01-05,Bonn,1.00\n", good)
    assert result.places == [
        (file, row) for file in range(3) for row in [*range(2, 302), *[303] * (file == 1)]
    ]
    assert [reject[0] for reject in result.rejects] == [302]
