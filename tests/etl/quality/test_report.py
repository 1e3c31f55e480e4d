"""The quality report finds each fault that was planted, and nothing in clean data."""

import datetime as dt
import random

import pytest
import yaml

import starlode
from starlode.cli.main import main
from tests.etl.drafting.projects import write_csv
from tests.waiting import stop_the_clock

NOW = dt.datetime(2025, 6, 11, 12, tzinfo=dt.UTC)
TODAY = NOW.date()
MODEL = """
sources:
  lines: {path: lines.csv, max_rejects: 5}
  products: {path: products.csv}
dimensions:
  date: {type: date}
  product:
    source: products
    key: product_id
    attributes: [family, kind, name]
    label: name
    hierarchy: [family, kind, name]
facts:
  sales:
    source: lines
    dimensions: {date: ordered, product: product_id}
    measures: {amount: sum(amount)}
"""


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    for module in ("starlode.api.quality", "starlode.etl.feeds.checks", "starlode.etl.validation.bind"):
        stop_the_clock(monkeypatch, module, NOW)


def tables():
    chance = random.Random(1)
    lines = [
        {
            "ticket_id": f"T-{n:04}",
            "ordered": TODAY - dt.timedelta(n // 3),
            "shipped": TODAY - dt.timedelta(max(0, n // 3 - 2)),
            "customer_id": n % 40,
            "town": ["Lyon", "Nice", "Metz", "St. Malo"][n % 4],
            "channel": chance.choice(["web", "shop"]),
            "product_id": chance.randrange(6),
            "amount": chance.randint(10, 60),
        }
        for n in range(300)
    ]
    products = [
        {"product_id": n, "family": "ab"[n // 3], "kind": "wwxyyz"[n], "name": "klmnop"[n]} for n in range(6)
    ]
    return lines, products


def project(folder, lines, products, model=MODEL):
    write_csv(folder / "lines.csv", lines)
    write_csv(folder / "products.csv", products)
    (folder / "starlode.yaml").write_text(model)
    return starlode.open(folder)


def faults(report):
    return {
        (table, column, text): (rows, examples)
        for table, _, column, text, rows, _, examples in report.rows()
        if rows
    }


@pytest.fixture(scope="module")
def dirty(tmp_path_factory):
    lines, products = tables()
    for row in lines[20:26]:
        row["amount"] = -999
    for number, column, value in [
        (1, "channel", None),
        (2, "channel", "N/A"),
        (3, "channel", "Web "),
        (7, "town", "Brest"),
        (8, "amount", -4),
        (9, "amount", 90_000),
        (10, "amount", "lots"),
        (11, "ticket_id", "T-77"),
        (12, "shipped", TODAY + dt.timedelta(400)),
        (13, "shipped", dt.date(1900, 1, 1)),
        (14, "product_id", 99),
        (15, "product_id", None),
    ]:
        lines[number][column] = value
    products[3] |= {"kind": "x", "name": "k"}
    products[5]["family"] = None
    warehouse = project(tmp_path_factory.mktemp("dirty"), [*lines[:100], *lines[160:], lines[0]], products)
    warehouse.load()
    return warehouse


def test_each_planted_fault_is_found_with_its_example(dirty):
    assert faults(dirty.quality()) == {
        ("lines", "channel", "empty"): (1, ""),
        ("lines", "product_id", "empty"): (1, ""),
        ("lines", "channel", "a placeholder for no value"): (1, "'N/A'"),
        ("lines", "amount", "rejected"): (1, "row 12: it is not a number"),
        ("lines", "ticket_id", "unlike the usual form A-9999"): (1, "'T-77'"),
        ("lines", "shipped", "in the future"): (1, str(TODAY + dt.timedelta(400))),
        ("lines", "shipped", "a date that may stand for none"): (1, "1900-01-01"),
        ("lines", "amount", "a number that may stand for none"): (6, "-999"),
        ("lines", "amount", "negative, where few are"): (1, "-4"),
        ("lines", "amount", "far from the other values"): (1, "90000"),
        ("lines", "channel", "outer spaces"): (1, "'Web '"),
        ("lines", "channel", "another spelling of a value"): (1, "'Web ' for 'web'"),
        ("lines", "town", "differs for one customer_id"): (1, "7 has 'St. Malo' and 'Brest'"),
        ("lines", "shipped", "before ordered"): (1, f"1900-01-01 before {TODAY - dt.timedelta(4)}"),
        ("lines", "", "the same as an earlier row"): (1, "lines.csv row 242"),
        ("lines", "ticket_id", "repeats, where most are unique"): (1, "T-0000"),
        ("products", "family", "empty"): (1, ""),
        ("dim_product", "family", "empty"): (1, "5"),
        ("dim_product", "", "inferred from facts, and not in the source"): (1, "99"),
        ("dim_product", "kind", "under more than one family"): (2, "'x' in a and b"),
        ("dim_product", "name", "the same label as another member"): (2, "'k'"),
        ("fact_sales", "product", "the unknown member"): (1, ""),
        ("fact_sales", "product", "a key that the source of product lacks"): (1, "99"),
    }


def test_a_gap_in_time_is_named(dirty):
    timely = [row[-1] for row in dirty.quality("lines").rows() if row[1] == "timeliness"]
    assert timely[1] == f"{TODAY - dt.timedelta(52)} to {TODAY - dt.timedelta(34)}"


def test_clean_data_has_a_line_for_each_aspect_and_no_fault_even_before_a_load(tmp_path):
    report = project(tmp_path, *tables()).quality()
    assert faults(report) == {}
    assert [row[1] for row in report.rows() if row[0] == "lines"] == [
        *("completeness", "validity", "consistency", "duplicates", "timeliness")
    ]


def test_suggested_checks_pass_today_catch_a_bad_row_and_are_not_suggested_twice(tmp_path):
    lines, products = tables()
    warehouse = project(tmp_path, lines, products)
    warehouse.load()
    suggested = yaml.safe_load(warehouse.quality().checks)["sources"]
    kinds = {"not_null", "unique", "range", "allowed", "pattern", "conditions", "exists", "freshness"}
    assert set(suggested["lines"]["checks"]) == kinds

    model = yaml.safe_load(MODEL)
    for name, source in suggested.items():
        model["sources"][name] |= source
    bad = lines[0] | {"ticket_id": "T-9999", "channel": "fax"}
    project(tmp_path, [*lines, bad], products, yaml.safe_dump(model, sort_keys=False)).load()
    assert [row[3:5] for row in warehouse.rejects().rows()] == [("channel", "fax")]
    assert "no further checks" in warehouse.quality().checks


def test_what_cleaning_mends_is_no_longer_reported(tmp_path):
    lines, products = tables()
    lines[3]["channel"] = " WEB"
    rules = "max_rejects: 5, clean: {columns: {channel: {trim: true, case: lower}}}"
    warehouse = project(tmp_path, lines, products, MODEL.replace("max_rejects: 5", rules))
    warehouse.load()
    assert faults(warehouse.quality("lines")) == {}


def test_the_command_prints_findings_or_checks(dirty, capsys):
    for words, code, expected in [
        (["dim_product"], 0, "dim_product,completeness,family,empty,1,"),
        (["lines", "--checks"], 0, "    checks:\n      not_null: ["),
        (["line"], 2, "Did you mean 'lines'"),
    ]:
        with pytest.raises(SystemExit) as stop:
            main(["quality", *words, "-C", str(dirty.project)])
        assert stop.value.code == code
        assert expected in "".join(capsys.readouterr())
