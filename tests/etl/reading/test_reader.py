"""Finding files, the glance at columns, the one-call read, tables from Python, and what a read costs."""

import datetime as dt
import subprocess
import sys
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from starlode.etl.reading import Reader, read_table
from starlode.warehouse.connection import connect
from starlode.warehouse.errors import DataError, UsageError
from starlode.warehouse.model.sources import Source


@pytest.fixture
def exports(tmp_path):
    for name in ("b.csv", "a.csv", "old/c.csv", "~$a.csv", ".a.csv", "notes.pdf", "[1].txt"):
        path = tmp_path / "in [2024]" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("x,y\n1,2\n")
    return tmp_path / "in [2024]"


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("*/*.csv", ["a.csv", "b.csv"]),
        ("${DATA}/**/*.csv", ["a.csv", "b.csv", "c.csv"]),
        ("${DATA}", ["[1].txt", "a.csv", "b.csv"]),
        ("in [2024]/[1].txt", ["[1].txt"]),
    ],
)
def test_files_are_found_by_name_glob_folder_or_variable(reader, exports, monkeypatch, pattern, names):
    monkeypatch.setenv("DATA", str(exports))
    assert [path.name for path in reader(path=pattern).files()] == names


def test_a_missing_file_is_named_with_the_nearest(reader, tmp_path):
    (tmp_path / "orders.csv").touch()
    with pytest.raises(DataError, match=r"starlode\.yaml:1: No file matches order\.csv(.|\n)*'orders\.csv'"):
        reader(path="order.csv").files()
    with pytest.raises(DataError, match="There is no folder"):
        reader(path="nowhere/*.csv").files()
    assert reader(path="order.csv").files(missing_ok=True) == []


def test_an_unset_variable_is_named(reader, monkeypatch):
    monkeypatch.delenv("DATA", raising=False)
    with pytest.raises(UsageError, match="DATA is not set"):
        reader(path="${DATA}/a.csv").files()


def test_a_glance_gives_the_columns_without_stopping_at_what_later_rows_may_settle(reader, tmp_path):
    (tmp_path / "a.csv").write_text("day;amount\n" + "01/02/2024;1.234\n" * 3_000 + "13/02/2024;1,5\n")
    assert reader(path="a.csv").columns() == {"day": "DATE", "amount": "DECIMAL(18,3)"}


def test_one_call_reads_a_table_or_names_the_first_bad_row(connection, tmp_path):
    (path := tmp_path / "a.csv").write_text("basket;item\n1;milk\n")
    with read_table(connection, path) as batch:
        assert connection.sql(f"SELECT basket, item FROM {batch.relation}").fetchall() == [(1, "milk")]
    path.write_text("basket;item\n1;milk\n2;tea;green\n3;tea\n")
    with pytest.raises(DataError, match=r"a\.csv, row 3: Cannot read the row: 3 values"):
        read_table(connection, path)


def test_a_read_leaves_nothing_behind_whether_it_succeeds_or_fails(tmp_path):
    (tmp_path / "spill").mkdir()
    with connect(temp_directory=str(tmp_path / "spill" / "duckdb")) as connection:
        (path := tmp_path / "a.csv").write_text("x,day\n\n$1,13/02/2024\n", encoding="utf-16")
        read_table(connection, path).close()
        path.write_text("x,day\n\n$1,01/02/2024\n", encoding="utf-16")
        with pytest.raises(DataError):
            read_table(connection, path)
        assert connection.sql("SHOW ALL TABLES").fetchall() == []
        assert list((tmp_path / "spill").iterdir()) == []


def test_the_statements_do_not_grow_with_the_number_of_files(connection, tmp_path):
    class Counting:
        statements = 0

        def execute(self, statement):
            self.statements += 1
            return connection.execute(statement)

    paths = [tmp_path / f"{n}.csv" for n in range(200)]
    for n, path in enumerate(paths):
        path.write_text(f"id,name,price\n{n},tea,1.50\n")
    few, many = Counting(), Counting()
    Reader(few, Source(path="*")).read_files(paths[:2]).close()
    with Reader(many, Source(path="*")).read_files(paths) as batch:
        assert connection.sql(f"SELECT count(*) FROM {batch.relation} WHERE id = _file").fetchall() == [
            (200,)
        ]
    assert many.statements <= few.statements + 2


def test_a_csv_file_is_read_without_the_heavy_libraries(tmp_path):
    (tmp_path / "a.csv").write_text("id,day,price\n1,13/01/2024,$2.50\n2,ragged,row,here\n3,14/01/2024,$1\n")
    script = """
import sys
from starlode.etl.reading import Reader
from starlode.warehouse.connection import connect
from starlode.warehouse.model.sources import Source
reader = Reader(connect(), Source(path="a.csv"))
rows = reader.read_files(reader.files()).rows
print(rows, {"pandas", "numpy", "pyarrow", "sqlglot", "chardet"} & set(sys.modules))
"""
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert run.stdout.split() == ["2", "set()"]


def test_a_dataframe_is_read_with_exact_values(reader, fetched):
    frame = pd.DataFrame(
        {
            "customer": [17850, None],
            "price": [19.99, 0.1 + 0.2],
            "code": ["007", None],
            "mixed": [1, "A2"],
            "exact": [Decimal("1.10"), float("nan")],
            "big": pd.array([2**62 + 1, None], "Int64"),
            "band": pd.Categorical(["low", "high"]),
            "at": pd.to_datetime(["2024-01-05 10:00", None]),
            2024: pd.period_range("2024-01", periods=2, freq="M"),
        },
        index=pd.Index(["a", "b"], name="shop"),
    )
    result = fetched(reader(python=True).read_frame(frame))
    assert list(result.types) == ["shop", *map(str, frame.columns)]
    assert result.rows == [
        (
            "a",
            17850,
            Decimal("19.99"),
            "007",
            "1",
            Decimal("1.1"),
            2**62 + 1,
            "low",
            dt.datetime(2024, 1, 5, 10),
            "2024-01",
        ),
        ("b", None, Decimal("0.3"), None, "A2", None, None, "high", None, "2024-02"),
    ]


def test_an_arrow_stream_is_read_and_anything_else_is_refused(reader, fetched):
    stream = pa.table([[1, 2, 3], [4, 5, 6]], names=["x", "X"]).to_reader(2)
    result = fetched(reader(python=True).read_frame(stream))
    assert (result.rows, result.places) == ([(1, 4), (2, 5), (3, 6)], [(0, 1), (0, 2), (0, 3)])
    with pytest.raises(UsageError, match="not list"):
        reader(python=True).read_frame([{"x": 1}])
