"""Databases: SQLite always, and PostgreSQL and MariaDB where the environment names a server."""

import datetime as dt
import importlib.util
import socket
import traceback
import uuid
from decimal import Decimal

import pytest
import sqlalchemy as sa

from starlode.etl.reading import database
from starlode.warehouse.errors import DataError, ModelError, StarlodeError, UsageError

SERVERS = {"postgresql": "STARLODE_TEST_POSTGRES_URL", "mariadb": "STARLODE_TEST_MARIADB_URL"}
ROUTES = [
    "sqlite",
    *(pytest.param(name, marks=pytest.mark.server) for name in (*SERVERS, "postgresql-arrow")),
]


class Database:
    def __init__(self, route, url, reader, fetched):
        self.route, self.url, self.table = route, sa.make_url(url), f"Orders_{uuid.uuid4().hex[:8]}"
        self._engine = sa.create_engine(url, poolclass=sa.NullPool)
        self.quoted = self._engine.dialect.identifier_preparer.quote(self.table)
        self._reader, self._fetched = reader, fetched

    def run(self, *statements):
        with self._engine.begin() as connection:
            for statement in statements:
                connection.execute(sa.text(statement.format(self.quoted).replace(":", r"\:")))

    def reader(self, **settings):
        origin = (
            {"query": settings.pop("query").format(self.quoted)}
            if "query" in settings
            else {"table": self.table}
        )
        return self._reader(**{"url": "${DB_URL}", **origin, **settings})

    def read(self, after=None, **settings):
        return self._fetched(self.reader(**settings).read_database(after and after.pinned))


@pytest.fixture(params=ROUTES)
def db(request, reader, fetched, tmp_path, monkeypatch, database_url):
    name = request.param.removesuffix("-arrow")
    url = f"sqlite:///{tmp_path / 'shop.db'}" if name == "sqlite" else database_url(SERVERS[name])
    monkeypatch.setenv("DB_URL", url)
    if request.param == "postgresql":
        find = importlib.util.find_spec
        monkeypatch.setattr(
            importlib.util, "find_spec", lambda name, *rest: None if "adbc" in name else find(name, *rest)
        )
    db = Database(request.param, url, reader, fetched)
    yield db
    db.run("DROP TABLE IF EXISTS {}")


def only(*routes):
    marks = {route: () if route == "sqlite" else pytest.mark.server for route in routes}
    return pytest.mark.parametrize("db", [pytest.param(r, marks=m) for r, m in marks.items()], indirect=True)


def test_values_arrive_exactly(db):
    db.run(
        "CREATE TABLE {} (id BIGINT, price NUMERIC(12,2), rate FLOAT8, code VARCHAR(9),"
        " day DATE, seen TIMESTAMP NULL)",
        "INSERT INTO {} VALUES (9007199254740993, 19.99, 0.1, '007', '2024-01-05', '2024-01-05 10:00:00'),"
        " (NULL, 3, NULL, '12', NULL, NULL)",
    )
    result = db.read()
    assert result.rows == [
        (
            2**53 + 1,
            Decimal("19.99"),
            Decimal("0.1"),
            "007",
            dt.date(2024, 1, 5),
            dt.datetime(2024, 1, 5, 10),
        ),
        (None, 3, None, "12", None, None),
    ]
    assert ("Arrow" in result.how) == db.route.endswith("arrow")


@only("postgresql", "postgresql-arrow", "mariadb")
def test_long_decimals_keep_every_digit(db):
    value = "12345678901234567890.123456789012345678"
    db.run(
        "CREATE TABLE {} (x NUMERIC(38,18), y NUMERIC(20,16))",
        f"INSERT INTO {{}} VALUES ({value}, 0.3333333333333333)",
    )
    assert db.read().rows == [(Decimal(value), Decimal("0.3333333333333333"))]


@only("postgresql", "postgresql-arrow")
def test_postgresqls_own_types_are_read(db):
    db.run(
        "CREATE TABLE {} (seen TIMESTAMPTZ, x NUMERIC, paid BOOLEAN, id UUID, doc JSONB, tags TEXT[])",
        "INSERT INTO {} VALUES ('2024-01-01 23:30-05', 'NaN', true, '00000000-0000-0000-0000-000000000001',"
        " '[1]', ARRAY['a']), ('2024-01-01 20:00-05', 1.234, NULL, NULL, NULL, NULL)",
    )
    assert db.read(drop=("seen",)).rows == [
        (None, True, "00000000-0000-0000-0000-000000000001", "[1]", '["a"]'),
        (Decimal("1.234"), None, None, None, None),
    ]
    settings = {"query": "SELECT seen, x FROM {}", "cursor": "seen"}
    again = db.read(db.read(**settings), **settings)
    assert again.fetch("SELECT CAST(seen AS VARCHAR), x FROM {}") == [("2024-01-02 04:30:00+00", None)]


@only("mariadb")
def test_mariadbs_own_types_are_read(db):
    db.run(
        "CREATE TABLE {} (big BIGINT UNSIGNED, day DATE, size ENUM('s', 'm'))",
        "SET sql_mode = ''",
        "INSERT INTO {} VALUES (18446744073709551615, '2024-01-05', 'm'), (1, '0000-00-00', NULL)",
    )
    assert db.read().rows == [(2**64 - 1, dt.date(2024, 1, 5), "m"), (1, None, None)]


def test_batches_add_up_to_one_table(db, monkeypatch):
    monkeypatch.setattr(database, "BATCH_VALUES", 1)
    values = ", ".join(f"({n}, {'NULL' if n < 150 else n / 100 if n > 240 else n})" for n in range(250))
    db.run("CREATE TABLE {} (n INTEGER, x NUMERIC(9,2))", f"INSERT INTO {{}} VALUES {values}")
    result = db.read()
    assert result.places == [(0, row) for row in range(1, 251)]
    assert result.column() == [None if n < 150 else Decimal(n) / 100 if n > 240 else n for n in range(250)]
    assert (len(result.batch.files), result.batch.rows) == (1, 250)


def test_an_empty_table_has_its_columns_and_takes_their_types_later(db):
    db.run("CREATE TABLE {} (n INTEGER, day DATE)")
    first = db.read(cursor="day")
    assert (list(first.types), first.rows) == (["n", "day"], [])
    db.run("INSERT INTO {} VALUES (1, '2024-01-05')")
    assert db.read(first, cursor="day").rows == [(1, dt.date(2024, 1, 5))]


def test_a_query_reaches_the_database_as_written(db):
    db.run("CREATE TABLE {} (n INTEGER, name VARCHAR(20))", "INSERT INTO {} VALUES (1, '5% :off'), (2, 'no')")
    query = "SELECT n, name FROM {} WHERE name LIKE '%:off' OR name = '%%' -- the offers\n;"
    assert db.read(query=query).rows == db.read(query=query, cursor="N").rows == [(1, "5% :off")]
    assert list(db.reader(query=query).columns()) == ["n", "name"]


def test_a_query_cannot_change_the_database(db):
    db.run("CREATE TABLE {} (n INTEGER)", "INSERT INTO {} VALUES (1)")
    with pytest.raises(DataError, match="database says"):
        db.read(query="DELETE FROM {} RETURNING n")
    assert db.read().rows == [(1,)]


def test_rows_that_tie_with_the_cursor_or_commit_late_are_read(db):
    db.run(
        "CREATE TABLE {} (x INTEGER, changed TIMESTAMP NULL)",
        "INSERT INTO {} VALUES (1, '2024-01-05 08:00:00'), (2, '2024-01-05 12:00:00'),"
        " (3, '2037-01-01 00:00:00')",
    )
    first = db.read(cursor="changed")
    db.run("INSERT INTO {} VALUES (4, '2024-01-05 12:00:00'), (5, '2024-01-05T11:00:00'), (6, NULL)")
    second = db.read(first, cursor="changed")
    assert sorted(second.column()) == [2, 3, 4, 5, 6]
    assert sorted(db.read(second, cursor="changed", overlap="0").column()) == [2, 3, 4, 6]
    assert len(db.read(second, cursor="changed", overlap="1 day").column()) == 6


def test_a_numeric_cursor_never_goes_back(db):
    db.run("CREATE TABLE {} (x BIGINT)", "INSERT INTO {} VALUES (1), (4500), (5000)")
    first = db.read(cursor="x")
    db.run("DELETE FROM {} WHERE x = 5000")
    second = db.read(first, cursor="x")
    assert (second.column(), second.pinned.cursor) == ([4500], "5000")
    with pytest.raises(ModelError, match="must be a whole number"):
        db.read(second, cursor="x", overlap="1 hour")


def test_a_wrong_name_gets_the_nearest(db):
    db.run("CREATE TABLE {} (changed VARCHAR(9))", "INSERT INTO {} VALUES ('x')")
    assert db.read(table=db.table.lower()).batch.rows == 1
    with pytest.raises(DataError, match=f"Did you mean '{db.table}'"):
        db.read(table=db.table + "x")
    with pytest.raises(DataError, match="Did you mean 'changed'"):
        db.read(cursor="change")
    with pytest.raises(ModelError, match="holds text"):
        db.read(cursor="changed")


@only("postgresql", "mariadb")
def test_a_refused_password_is_not_shown(db, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "p@ss/w:rd#1")
    url = db.url.set(password="X").render_as_string(hide_password=False).replace(":X@", ":${DB_PASSWORD}@")
    with pytest.raises(DataError, match=r"authentication failed|Access denied") as caught:
        db.read(url=url)
    assert "w:rd" not in str(caught.value)


@pytest.fixture
def closed_port():
    """A port of our own, on which nothing listens."""
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        yield own.getsockname()[1]


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://ann:hunter2@127.0.0.1:{}/shop", "connection failed"),
        ("mysql://ann:hunter2@127.0.0.1:{}/shop", "Can't connect"),
        ("postgresql://ann:x@hunter2@127.0.0.1:{}/shop", "not a database URL"),
        ("postgresql://ann:hunter2@127.0.0.1:port/shop", "not a database URL"),
        ("hunter2", "not a database URL"),
        ("postgrs://ann:hunter2@127.0.0.1:{}/shop", "no dialect 'postgrs'"),
        ("mssql+pymssql://ann:hunter2@127.0.0.1:{}/shop", "pip install 'pymssql'"),
    ],
)
def test_no_error_shows_a_password(reader, monkeypatch, closed_port, url, message):
    monkeypatch.setenv("DB_URL", url.format(closed_port))
    with pytest.raises(StarlodeError, match=message) as caught:
        reader(url="${DB_URL}", table="orders").read_database()
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_an_unset_variable_or_a_missing_sqlite_file_is_named(reader, tmp_path, monkeypatch):
    monkeypatch.delenv("DB_URL", raising=False)
    with pytest.raises(UsageError, match="DB_URL is not set"):
        reader(url="${DB_URL}", table="t").read_database()
    with pytest.raises(DataError, match="no SQLite file"):
        reader(url="sqlite:///shop.db", table="t").read_database()
    assert not (tmp_path / "shop.db").exists()


@only("sqlite")
def test_text_in_a_sqlite_column_of_numbers_is_rejected(db):
    db.run("CREATE TABLE {} (x INTEGER)", "INSERT INTO {} VALUES (1), ('many'), (''), (2.5)")
    result = db.read(url="sqlite:///shop.db", measure="sum(x)")
    assert (result.column(), result.rejects) == ([1, None, 2.5], [(2, "x", "many", "it is not a number")])


def test_chinooks_floats_are_money_and_its_text_is_dates(reader, fetched, shared):
    url = f"sqlite:///{shared}/data/chinook/Chinook_Sqlite.sqlite"
    lines = fetched(reader(url=url, table="InvoiceLine").read_database())
    assert lines.fetch("SELECT count(*), sum(UnitPrice * Quantity) FROM {}") == [(2_240, Decimal("2328.60"))]
    invoices = fetched(reader(url=url, table="invoice").read_database())
    assert (invoices.types["InvoiceDate"], invoices.types["BillingPostalCode"]) == ("DATE", "VARCHAR")
