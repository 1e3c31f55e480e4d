"""A warehouse loaded on Spark equals one loaded on DuckDB.

A statement costs Spark a good part of a second, so each load here does many things at once.
"""

import datetime as dt
import re
import textwrap
from collections import Counter
from contextlib import contextmanager
from decimal import Decimal
from importlib.resources import files

import duckdb
import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import starlode
from starlode.etl import engine, run
from starlode.etl.state import LoadState
from starlode.warehouse.spark.cluster import Cluster
from starlode.warehouse.store.draft import Draft

# The files that hold a row for each row of a fact, in any of the models here.
FACT_FILES = re.compile(r"/(lines|visits|raw|types|sales_\w+|inventory_\w+|salar\w+|fact_\w+|_remote\w+)[/.]")


class Driver:
    """Watches what reaches this process during a load."""

    def __init__(self, monkeypatch):
        self.read = set()  # the files that it has hashed, or of which DuckDB has read more than the footer
        self.most_rows = 0  # in a result that Spark has sent
        opened, closed, digest, relation = Draft.__init__, Draft.close, engine.digest, Cluster.relation

        def open_draft(draft, *arguments):
            opened(draft, *arguments)
            draft.connection.execute("SET enable_external_file_cache = false")
            draft.connection.execute("CALL enable_logging('FileSystem')")

        def close_draft(draft):
            # A footer is followed by 8 bytes, and data by at least a footer.
            found = draft.connection.execute(
                "SELECT path FROM duckdb_logs_parsed('FileSystem') WHERE op = 'READ' "
                "GROUP BY path HAVING max(pos + bytes) - min(pos + bytes) > 8"
            )
            self.read.update(path for (path,) in found.fetchall())
            closed(draft)

        def bring(cluster, select):
            rows = relation(cluster, select)
            self.most_rows = max(self.most_rows, len(rows))
            return rows

        monkeypatch.setattr(Draft, "__init__", open_draft)
        monkeypatch.setattr(Draft, "close", close_draft)
        monkeypatch.setattr(Cluster, "relation", bring)
        monkeypatch.setattr(engine, "digest", lambda path, n: self.read.add(str(path)) or digest(path, n))

    @contextmanager
    def checking(self, on_spark):
        """Fact rows are read here if the engine is DuckDB, and only then."""
        self.read.clear()
        yield
        facts = sorted(filter(FACT_FILES.search, self.read))
        assert facts == [] if on_spark else any("/store/" in path for path in facts)


class Twins:
    """Two projects with the same files, each loaded on its own engine."""

    def __init__(self, folder, spark, driver):
        self.driver = driver
        self.folders = [folder / "on duckdb", folder / "on [spark] +%20"]
        self.engines = ["duckdb", spark]

    def write(self, name, content):
        for path in (folder / name for folder in self.folders):
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                path.write_text(textwrap.dedent(content))
            else:
                pq.write_table(content, path, row_group_size=4)

    def swap(self):
        self.engines.reverse()

    def load(self):
        """The summary, once the two warehouses are seen to be equal."""
        for folder, name in zip(self.folders, self.engines, strict=True):
            with self.driver.checking(on_spark=name != "duckdb"):
                starlode.open(folder, engine=name).load()
        ours, theirs = map(contents, self.folders)
        assert ours.keys() == theirs.keys()
        for name in ours:
            assert ours[name] == theirs[name], name
        return theirs["summary"]

    def refusals(self):
        """Each engine's message, from a load that must leave every file of the store as it was."""
        messages = []
        for folder, name in zip(self.folders, self.engines, strict=True):
            before = set(folder.rglob("*.parquet"))
            with pytest.raises(starlode.StarlodeError) as error:
                starlode.open(folder, engine=name).load()
            assert set(folder.rglob("*.parquet")) == before
            messages.append(str(error.value))
        return messages


def contents(folder):
    """Every table with its hidden columns, and what the next load will go by, without clock times."""
    snapshot = starlode.open(folder).store.current()
    state = LoadState.of(snapshot)
    found = {"dimensions": state.dimensions, "years": state.years}
    found["summary"] = msgspec.structs.replace(state.summary, seconds=0)
    for name, source in state.sources.items():
        known = {path: (file.digest, file.series) for path, file in source.files.items()}
        found[f"state of {name}"] = msgspec.structs.replace(source, files=known, changed_at=None)
    for name, table in snapshot.manifest.tables.items():
        rows = duckdb.sql(f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ({snapshot.select(name)})").fetchall()
        assert len(rows) == table.rows
        found[name] = table.columns, Counter(rows)
    return found


@pytest.fixture
def twins(tmp_path, spark, monkeypatch):
    return Twins(tmp_path, spark, Driver(monkeypatch))


def table(schema, *rows):
    return pa.Table.from_pylist([dict(zip(schema, row, strict=True)) for row in rows], pa.schema(schema))


def test_foodmart(twins, shared, monkeypatch):
    monkeypatch.setenv("FOODMART_DIR", str(shared / "data/foodmart"))
    twins.write("starlode.yaml", (files("starlode.schemas") / "foodmart.yaml").read_text())
    assert twins.load().facts[0].rows == 86_837
    units = starlode.open(twins.folders[1]).sql("SELECT sum(units) FROM fact_sales")
    assert units.to_arrow().column(0).to_pylist() == [266_773]
    assert twins.driver.most_rows == 5_581  # the customers who bought something


ORDERS = """
    time_zone: Europe/Oslo
    sources:
      lines: {path: lines/*.parquet, max_rejects: 1}
      customers: customers.csv
    dimensions:
      date: {type: date}
      customer: {source: customers, key: id, attributes: [city], history: {track: city, effective: since}}
      product: {source: lines, key: sku, attributes: [name], pick: most_common}
    facts:
      sales:
        source: lines
        key: line
        delete_when: quantity = 0
        dimensions:
          date: ordered_at
          shipped: {dimension: date, key: shipped}
          customer: customer
          product: sku
        attributes: [line]
        measures:
          revenue: sum(quantity * price)
          weight: sum(weight)
"""
LINE = {
    "line": pa.int32(),
    "ordered_at": pa.timestamp("ns", "UTC"),
    "shipped": pa.string(),
    "customer": pa.int64(),
    "sku": pa.string(),
    "name": pa.string(),
    "quantity": pa.int16(),
    "price": pa.float64(),
    "weight": pa.float32(),
}


def line(number, month, customer=1, sku="a", name="Axe", quantity=1, price=2.5, shipped="31.12.2024"):
    late_evening = month and dt.datetime(2024, month, 1, 23, 30, tzinfo=dt.UTC)
    return number, late_evening, shipped, customer, sku, name, quantity, price, 0.1


def test_upserts_deletes_and_history_on_either_engine_in_turn(twins, monkeypatch):
    monkeypatch.setattr(run, "FILE_ROWS", 4)
    twins.write("starlode.yaml", ORDERS)
    twins.write("customers.csv", "id,since,city\n1,2020-01-01,Oslo\n2,2020-01-01,Rome\n")
    first = [line(1, 1), line(2, 3, name="Ax"), line(3, 5, 2, "é", "Éclair"), line(4, 7, 9), line(1, 1)]
    second = [line(5, None, None, None), line(6, 9, shipped="soon"), line(7, 11, shipped=None), line(8, 2)]
    twins.write("lines/a.parquet", table(LINE, *first))
    twins.write("lines/b c.parquet", table(LINE, *second))
    summary = twins.load()
    assert (summary.facts[0].rows, summary.facts[0].repeated, summary.sources[0].rejected) == (7, 1, 1)
    assert summary.dimensions[1].inferred == 1
    written = starlode.open(twins.folders[1]).store.current().manifest.tables["fact_sales"].files
    days = [day for file in written for day in file.ranges.get("date_key", ())]
    assert max(file.rows for file in written) <= 4
    assert days == sorted(days)
    assert (days[0], days[-1]) == (20240102, 20241102)

    twins.swap()
    with_news = "id,since,city\n1,2020-01-01,Oslo\n2,2020-01-01,Rome\n1,2024-06-01,Paris\n9,2020-01-01,Bern\n"
    twins.write("customers.csv", with_news)
    twins.write("lines/a.parquet", table(LINE, line(2, 3, name="Ax", price=3.5), *first[2:], line(9, 8)))
    wider = LINE | {"remark": pa.string()}
    twins.write(
        "lines/d.parquet", table(wider, (*line(8, 2, quantity=0), "void"), (*line(10, 1, 7, "z"), ""))
    )
    [sales] = twins.load().facts
    assert (sales.added, sales.updated, sales.deleted, sales.relinked) == (2, 1, 1, 1)

    twins.swap()
    twins.write("lines/e.parquet", table(wider, (*line(11, 4), ""), (*line(11, 4, price=3.0), "")))
    ours, theirs = twins.refusals()
    assert "price is '2.5' in lines/e.parquet row 1" in ours
    assert ours == theirs


VISITS = """
    sources:
      raw: {path: visits/*.parquet, on_change: replace, nulls: [-1]}
      visits: {sql: select * from raw where seconds is distinct from 13}
      tags: tags.csv
    dimensions:
      date: {type: date}
      place: {source: visits, attributes: [country]}
      tag: {source: tags, key: tag}
    facts:
      visits:
        source: visits
        dimensions:
          date: day
          place:
          tag: {key: page, bridge: {source: tags, key: tag}}
        measures: {seconds: sum(seconds), cost: sum(cost)}
"""
VISIT = {
    "day": pa.int32(),
    "country": pa.string(),
    "page": pa.int64(),
    "seconds": pa.int64(),
    "cost": pa.decimal128(9, 2),
}


def visit(day, country="NO", page=1, seconds=5):
    return 20240100 + day, country, page, seconds, Decimal("0.10")


def test_appends_and_replaced_files_without_a_key(twins):
    twins.write("starlode.yaml", VISITS)
    twins.write("tags.csv", "page,tag\n1,news\n1,sport\n2,news\n")
    monday = [visit(1), visit(1), visit(1, None, 2, -1), visit(1, "SE", 3), visit(1, seconds=13)]
    twins.write("visits/1.parquet", table(VISIT, *monday))
    assert twins.load().facts[0].rows == 4

    twins.write("visits/1.parquet", table(VISIT, *monday[1:]))
    twins.write("visits/2.parquet", table(VISIT, visit(2, "DK"), visit(2, page=2)))
    [visits] = twins.load().facts
    assert (visits.added, visits.deleted) == (2, 1)

    twins.write("visits/3.parquet", table(VISIT, visit(2, "DK"), visit(3)))
    ours, theirs = twins.refusals()
    assert "visits/3.parquet repeats 1 row of visits/2.parquet" in ours
    assert ours == theirs


def test_each_type_of_parquet_column_is_read_alike(twins):
    nanoseconds = [-1_500, 1_700_000_000_123_456_789, None]
    columns = {
        "a.b `c`": pa.array(["it's {x}", "", None]).dictionary_encode(),
        "file_row_number": pa.array([255, 0, None], pa.uint8()),
        "unsigned": pa.array([2**32 - 1, 0, None], pa.uint32()),
        "huge": pa.array([2**64 - 1, 0, None], pa.uint64()),
        "exact": pa.array([Decimal("1e25"), Decimal("-0.5"), None], pa.decimal128(30, 1)),
        "inexact": [float("nan"), float("inf"), 1e-300],
        "day": pa.array([dt.date(1, 1, 1), dt.date(1582, 10, 10), None]),
        "ends": pa.array([2**31 - 1, 0, None], pa.int32()).cast(pa.date32()),  # the first is infinity
        "milli": pa.array([-1, 1_700_000_000_123, None], pa.timestamp("ms")),
        "nano": pa.array(nanoseconds, pa.timestamp("ns")),
        "instant": pa.array(nanoseconds, pa.timestamp("ns", "UTC")),
        "uuid": pa.array([bytes(range(16)), b"\xff" * 16, None], pa.uuid()),
        "flag": [True, False, None],
        "bytes": [b"\xff\x00", b"", None],
        "items": [[1, None], [], None],
        "record": [{"x": 1, "y": "z"}, {"x": None, "y": None}, None],
        "nothing": pa.nulls(3),
        "accents": ["e\u0301", "\u00e9", "\u1112\u1161\u11ab"],
        "amount": ["1.234,50", "n/a", "(2,00)"],
    }
    twins.write("types.parquet", pa.table(columns))
    model = """
        sources: {types: types.parquet}
        dimensions: {date: {type: date}}
        facts:
          sales:
            source: types
            dimensions: {date: day, ends: {dimension: date, key: ends}}
            attributes: [nano, instant, flag, accents]
            measures: {amount: sum(amount), exact: sum(exact)}
    """
    twins.write("starlode.yaml", model)
    assert twins.load().facts[0].rows == 3
    accents = starlode.open(twins.folders[1]).query("amount", by="sales.accents")
    assert {row[0] for row in accents.rows()} == {"\u00e9", "\ud55c"}


AMOUNTS = """
    sources: {{rows: rows.{suffix}}}
    facts:
      sales:
        source: rows
        measures:
          amount: sum({value})
"""


def test_files_that_store_a_column_differently_are_each_read_in_their_own_way(twins):
    model = """
        sources: {raw: raw/*.parquet}
        dimensions: {date: {type: date}}
        facts: {sales: {source: raw, dimensions: {date: at}, measures: {amount: sum(n)}}}
    """
    twins.write("starlode.yaml", model)
    for name, unit, n in [("1", "ns", pa.array([1], pa.int8())), ("2", "ms", pa.array([2**40]))]:
        at = pa.array([dt.datetime(2024, 5, int(name))], pa.timestamp(unit))
        twins.write(f"raw/{name}.parquet", pa.table({"n": n, "at": at}))
    assert twins.load().facts[0].rows == 2


def test_cleaning_fits_the_same_fences_and_fillers(twins):
    model = """
        sources:
          raw:
            path: raw.parquet
            clean: {columns: {n: {outliers: cap}, size: {fill: mode}}}
        dimensions: {date: {type: date}}
        facts: {sales: {source: raw, dimensions: {date: day}, attributes: [size], measures: {amount: sum(n)}}}
    """
    twins.write("starlode.yaml", model)
    columns = {"day": [dt.date(2024, 5, 1)] * 5, "n": [1, 2, 3, 4, 99], "size": ["S", "S", "M", "M", None]}
    twins.write("raw.parquet", pa.table(columns))
    twins.load()
    sizes = starlode.open(twins.folders[1]).query("amount", by="sales.size")
    assert sizes.rows() == [("M", 14), ("S", 3)]


def test_a_job_that_fails_names_the_model_and_leaves_nothing(twins):
    twins.write("starlode.yaml", AMOUNTS.format(suffix="parquet", value="n * n"))
    twins.write("rows.parquet", pa.table({"n": [1, 2**62]}))
    for message in twins.refusals():
        assert message.startswith("starlode.yaml:4: Cannot compute sales: ")
        assert "overflow" in message.lower()


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("at", [dt.time(9)], "Spark cannot read the column 'at', which is of type TIME"),
        ("N", [2], "Spark cannot read the column 'N_1', which has no name of its own"),
        ("text", pa.array([b"\xff"]).view(pa.string()), "starlode.yaml:2: Cannot compute rows: Invalid UTF8"),
    ],
    ids=["type", "name", "bytes"],
)
def test_a_column_that_spark_would_misread_stops_the_load(twins, spark, column, values, message):
    twins.write("starlode.yaml", AMOUNTS.format(suffix="parquet", value="n"))
    twins.write("rows.parquet", pa.table({"n": [1], column: values}))
    with pytest.raises(starlode.StarlodeError, match=message):
        starlode.open(twins.folders[1], engine=spark).load()


def test_a_fact_from_another_kind_of_file_is_left_to_duckdb(twins, spark, monkeypatch):
    monkeypatch.delattr(Cluster, "running")
    twins.write("starlode.yaml", AMOUNTS.format(suffix="csv", value="hash(n) % 2"))
    twins.write("rows.csv", "n\n1\n2\n")
    summary = starlode.open(twins.folders[1], engine=spark).load()
    assert "DuckDB reads rows for the fact sales: Spark reads only Parquet files." in summary.notes
    assert summary.facts[0].rows == 2
