"""Tables that refer to each other: in a folder, a workbook or a database."""

import random
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
import xlsxwriter

import starlode
from tests.etl.drafting.projects import draft, draft_tables
from tests.etl.drafting.test_flat_files import WORDS, day


def library():
    chance, names = random.Random(5), WORDS.split()
    return {
        "racks": [{"id": n, "name": f"rack {names[n]}"} for n in range(1, 4)],
        "books": [
            {"id": n, "title": names[n], "rack_id": n % 3 + 1, "pages": 90 + n * 13} for n in range(1, 16)
        ],
        "staff": [
            {"staff_id": n, "first_name": names[n], "last_name": names[-n], "manager_id": n // 2 or None}
            for n in range(1, 6)
        ],
        "loans": [
            {"loan_id": n, "taken_on": day(n), "staff_id": chance.randint(1, 5), "deposit_amount": n % 4 * 5}
            for n in range(1, 41)
        ],
        "loan_items": [
            {"loan_id": n // 3 + 1, "book_id": chance.randint(1, 15), "fine": chance.randrange(50) / 10}
            for n in range(120)
        ],
        "topics": [{"topic_id": n, "topic": names[n + 9]} for n in range(1, 5)],
        "book_topics": [{"book_id": n, "topic_id": t} for n in range(1, 16) for t in (1, n % 3 + 2)],
        "printers": [{"printer_id": 1, "name": "laser"}],
    }


def test_a_folder_becomes_a_snowflake_with_a_header_a_tree_and_a_bridge(tmp_path):
    drafted = draft_tables(tmp_path, **library())
    assert drafted.sums == {"fine", "deposit_amount"}
    assert drafted.hierarchies("book") == [["rack", "name"]]
    assert drafted.model.dimensions["staff"].parent == "manager_id"
    assert set(drafted.model.facts["loan_items"].dimensions) == {"date", "book", "staff", "topic"}
    assert "No fact needs these tables: printers." in drafted.comments
    assert drafted.one("select sum(deposit_amount) from loans") == 300
    assert drafted.one("select count(*), count(date_day), count(book_rack) from loan_items") == (
        120,
        120,
        120,
    )


def test_small_numbers_that_happen_to_be_in_a_key_are_no_link(tmp_path):
    sales = [{"date": day(n), "product_id": n % 5 + 1, "boxes": n % 4 + 1} for n in range(30)]
    things = [{"id": n, "name": WORDS.split()[n]} for n in range(1, 6)]
    drafted = draft_tables(tmp_path, sales=sales, products=things, stores=things)
    assert set(drafted.model.dimensions) == {"date", "product"}
    assert drafted.sums == {"boxes"}


def test_codes_link_tables_whatever_their_columns_are_called(tmp_path):
    ports = [{"iata_code": code, "name": code.lower() + " field"} for code in ("AMS", "BER", "CDG", "DUB")]
    flights = [
        {
            "date": day(n),
            "origin": ports[n % 4]["iata_code"],
            "dest": ports[n % 3]["iata_code"],
            "seats": n * n % 97,
        }
        for n in range(40)
    ]
    roles = draft_tables(tmp_path, airports=ports, flights=flights).model.facts["flights"].dimensions
    assert {name: role.dimension for name, role in roles.items()} == {
        "date": None,
        "origin": "airport",
        "dest": "airport",
    }


def test_a_log_of_changes_becomes_history_and_a_conflict_is_settled(tmp_path):
    customers = [
        {"customer_id": key, "name": name, "city": city, "updated_at": day(changed)}
        for key, name, city, changed in [(1, "Ann", "Lyon", 0), (1, "Ann", "Nice", 5), (2, "Bob", "Metz", 0)]
    ]
    products = [{"product_id": n, "name": WORDS.split()[n]} for n in range(12)] + [
        {"product_id": 1, "name": "x"}
    ]
    sales = [{"date": day(n), "customer_id": 1, "product_id": n % 3, "amount": 1} for n in range(8)]
    drafted = draft_tables(tmp_path, customers=customers, products=products, sales=sales)
    assert dict(drafted.sql("select customer_city, sum(amount) from sales group by 1")) == {
        "Lyon": 5,
        "Nice": 3,
    }
    assert "Rows disagree on 1 key" in drafted.comments


def test_facts_share_the_levels_that_both_have(tmp_path):
    products = [{"product_id": n, "name": WORDS.split()[n], "category": "ab"[n % 2]} for n in range(8)]
    sales = [{"date": day(n), "product_id": n % 8, "channel": "xyz"[n % 3], "amount": n} for n in range(60)]
    targets = [{"year": 2024, "category": c, "channel": k, "target": 5} for c in "ab" for k in "xyz"]
    drafted = draft_tables(tmp_path, products=products, sales=sales, targets=targets)
    roles = drafted.model.facts["targets"].dimensions
    assert {name: role.level for name, role in roles.items()} == {
        "date": "year",
        "product": "category",
        "channel": None,
    }
    assert drafted.one("select sum(target) from targets where product_category = 'a'") == 15


def test_a_sheet_that_lists_some_orders_twice_adds_a_level_and_no_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "shop.xlsx") as book:
        book.add_worksheet("Cover")
        for name, rows in {
            "Lines": [("Order ID", "Date", "Sales")]
            + [(f"A{n // 2}", str(day(n // 2)), n) for n in range(10)],
            "Refunds": [("Refunded", "Order ID"), ("Yes", "A1"), ("Yes", "A1"), ("Yes", "A3")],
        }.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    drafted = draft(tmp_path, tmp_path / "shop.xlsx")
    assert dict(drafted.sql("select refunded, sum(sales) from lines group by 1")) == {"Yes": 18, None: 27}
    assert "Cover was left out" in drafted.comments


SCHEMA = """
create table crew (badge integer primary key, name varchar(20), home integer);
create table port (nr integer primary key, name varchar(20), master integer references crew (badge));
create table trip (
    nr integer primary key, sailed date, skipper integer references crew (badge),
    calls_at integer references port (nr), tonnes numeric(8, 2)
);
insert into crew values (1, 'Ann', 2), (2, 'Bob', 1);
insert into port values (1, 'Oban', 2), (2, 'Wick', 1);
insert into trip values (1, '2024-01-05', 1, 2, 10.25),
    (2, '2024-02-06', 2, 2, 4.50), (3, '2024-02-07', 1, 1, 1)
"""


def check_trips(drafted):
    assert drafted.model.facts["trip"].key == ("nr",)
    assert drafted.sums == {"tonnes"}
    assert dict(drafted.sql("select skipper_name, sum(tonnes) from trip group by 1")) == {
        "Ann": 11.25,
        "Bob": 4.5,
    }


def test_a_databases_declared_keys_are_followed(tmp_path):
    with closing(sqlite3.connect(tmp_path / "boats.db")) as database:
        database.executescript(SCHEMA)
    drafted = draft(tmp_path / "project", tmp_path / "boats.db")
    assert drafted.model.sources["trip"].url == "sqlite:///../boats.db"
    check_trips(drafted)


@pytest.mark.server
@pytest.mark.parametrize("variable", ["STARLODE_TEST_POSTGRES_URL", "STARLODE_TEST_MARIADB_URL"])
def test_a_servers_password_stays_out_of_the_model(tmp_path, monkeypatch, database_url, variable):
    url = database_url(variable)
    engine, tables = sa.create_engine(url, poolclass=sa.NullPool), ["trip", "port", "crew"]
    with engine.begin() as connection:
        for statement in SCHEMA.split(";"):
            connection.exec_driver_sql(statement)
    try:
        drafted = draft(tmp_path, url, only=tables)
        assert drafted.model.sources["trip"].url == f"${{{variable}}}"
        check_trips(drafted)
        monkeypatch.delenv(variable)
        unset = starlode.init(url, only=tables, dry_run=True)
        assert "://" not in unset.text
        assert "Put it in" in unset.to_do[0]
    finally:
        with engine.begin() as connection:
            for table in tables:
                connection.exec_driver_sql(f"drop table {table}")
