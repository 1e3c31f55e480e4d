"""Random nights of inserts, updates, deletes and late arrivals, against a model in plain Python.

STARLODE_TEST_SEEDS runs more than the few seeds that the suite has time for.
"""

import datetime as dt
import os
import random
from collections import Counter

import pytest

from starlode.etl import run
from starlode.etl.dimensions import members
from starlode.etl.lineage import source_rows

SEEDS = range(int(os.environ.get("STARLODE_TEST_SEEDS", "2")))
NIGHTS = 8
CITIES = ["Oslo", "Rome", "Paris", None]


@pytest.fixture(autouse=True)
def tiny_files(monkeypatch):
    """So that a few rows are split, rewritten and compacted as millions are."""
    monkeypatch.setattr(run, "FILE_ROWS", 12)
    monkeypatch.setattr(run, "SMALL_FILES", 3)
    monkeypatch.setattr(members, "PART_KEYS", 8)


def day(number):
    return dt.date(2024, 1, 1) + dt.timedelta(number)


def csv(header, rows):
    return [header, *(",".join("" if value is None else str(value) for value in row) for row in rows)]


def city_on(history, date):
    """`history` maps times to cities. The first holds for all earlier times, the last for no date."""
    times = sorted(history)
    in_force = [time for time in times if date is None or time <= date]
    return history[in_force[-1] if in_force else times[0]] if times else None


class Keys:
    """Checks that versions tile time, and that a surrogate key never comes to mean something else."""

    def __init__(self):
        self.meanings = {}

    def check(self, project, histories):
        rows = project.sql(
            "SELECT id, customer_key, city, valid_from, valid_to, is_current, current_city FROM dim_customer "
            "WHERE customer_key <> 0 ORDER BY id, valid_from"
        )
        assert len({row[1] for row in rows}) == len(rows)
        for id in {row[0] for row in rows}:
            versions = [row for row in rows if row[0] == id]
            cities = [city for _, city in sorted(histories.get(id, {0: None}).items())]
            assert [row[2] for row in versions] == [
                c for n, c in enumerate(cities) if n == 0 or c != cities[n - 1]
            ]
            assert [row[3] for row in versions] == [dt.datetime.min, *(row[4] for row in versions[:-1])]
            assert [row[5] for row in versions] == [row[4] is None for row in versions]
            assert versions[-1][4] is None
            assert {row[6] for row in versions} == {cities[-1]}
            for _, key, city, *_ in versions if id in histories else ():
                assert self.meanings.setdefault(key, (id, city)) == (id, city)


def new_sale(generator):
    date = day(generator.randrange(60)) if generator.random() < 0.9 else None
    return date, generator.choice([*range(1, 8), None]), generator.randrange(1, 50)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_change_feed_and_a_change_log_in_any_order(project, seed):
    generator = random.Random(seed)
    project.model("""
        sources: {sales: sales/*.csv, customers: customers/*.csv}
        dimensions:
          date: {type: date}
          customer:
            {source: customers, key: id, attributes: [city, name], history: {track: city, effective: since}}
        facts:
          sales:
            source: sales
            key: sale
            latest_by: version
            delete_when: op = 'delete'
            dimensions: {date: day, customer: customer}
            attributes: [sale]
            measures: {amount: sum(amount)}
    """)
    events = [
        (generator.randrange(40), version, generator.choice(["put"] * 4 + ["delete"]), *new_sale(generator))
        for version in generator.sample(range(1000), 90)
    ]
    moves = [
        (id, day(number), generator.choice(CITIES), f"name {number}")
        for id in range(1, 7)
        for number in generator.sample(range(60), 4)
    ]
    generator.shuffle(moves)
    keys = Keys()
    for night in range(1, NIGHTS + 1):
        seen, moved = events[: len(events) * night // NIGHTS], moves[: len(moves) * night // NIGHTS]
        repeats = generator.sample(seen, 3)
        tonight = seen[len(events) * (night - 1) // NIGHTS :] + repeats
        project.write(f"sales/{night % 3}.csv", *csv("sale,version,op,day,customer,amount", tonight))
        tonight = moved[len(moves) * (night - 1) // NIGHTS :] + generator.sample(moved, 1)
        project.write(f"customers/{night % 3}.csv", *csv("id,since,city,name", tonight))
        project.load()

        histories, names = {}, {}
        for id, since, city, name in sorted(moved, key=lambda move: move[1]):
            histories.setdefault(id, {})[since], names[id] = city, name
        latest = {event[0]: event for event in sorted(seen, key=lambda event: event[1])}
        expected = [
            (sale, date, customer, city_on(histories.get(customer, {}), date), names.get(customer), amount)
            for sale, _, op, date, customer, amount in latest.values()
            if op == "put"
        ]
        found = project.sql(
            "SELECT sale, day, id, city, name, amount FROM fact_sales "
            "JOIN dim_date USING (date_key) JOIN dim_customer USING (customer_key)"
        )
        assert Counter(found) == Counter(expected)
        keys.check(project, histories)


@pytest.mark.parametrize("seed", SEEDS)
def test_rewritten_files_a_lookup_and_extracts_in_any_order(project, seed):
    generator, keyed, through_sql = random.Random(seed), seed % 4 in (1, 2), seed % 2
    project.model(f"""
        sources:
          raw: {{path: sales/*.csv, on_change: replace, repeated_rows: keep, lookup: {{rates: sale}}}}
          sales: {{sql: select * from raw where amount * rate <> 14}}
          rates: rates.csv
          customers: customers.csv
        dimensions:
          date: {{type: date}}
          customer: {{source: customers, key: id, attributes: [city], history: city}}
        facts:
          sales:
            source: {"sales" if through_sql else "raw"}
            key: {"sale" if keyed else "[]"}
            dimensions: {{date: day, customer: customer}}
            measures: {{amount: sum(amount * rate)}}
    """)
    files, rates, histories, keys = [[], [], []], dict.fromkeys(range(200), 1), {}, Keys()
    numbers = iter(range(200))
    for taken in generator.sample(range(60), NIGHTS):
        for number, rows in enumerate(files):
            if rows and generator.random() < 0.4:
                continue
            rows[:] = [row for row in rows if generator.random() < 0.85]
            rows[:] = [row if generator.random() < 0.8 else (row[0], *new_sale(generator)) for row in rows]
            rows += [(next(numbers), *new_sale(generator)) for _ in range(5)]
            rows += generator.sample(rows, 2) if not keyed else []
            generator.shuffle(rows)
            project.write(f"sales/{number}.csv", *csv("sale,day,customer,amount", rows))
        rates |= {
            generator.randrange(40): generator.choice([1, 2, 7]) for _ in range(generator.choice([0, 5]))
        }
        project.write("rates.csv", *csv("sale,rate", rates.items()))
        extract = {id: generator.choice(CITIES[:2] if id < 4 else CITIES) for id in range(1, 7)}
        project.write("customers.csv", *csv("id,city", extract.items()))
        project.load(as_of=day(taken))

        for id, city in extract.items():
            histories.setdefault(id, {})[day(taken)] = city
        sales = [row for rows in files for row in rows if not (through_sql and row[3] * rates[row[0]] == 14)]
        expected = [
            (date, customer, city_on(histories.get(customer, {}), date), amount * rates[sale])
            for sale, date, customer, amount in sales
        ]
        found = project.sql(
            "SELECT day, id, city, amount FROM fact_sales "
            "JOIN dim_date USING (date_key) JOIN dim_customer USING (customer_key)"
        )
        assert Counter(found) == Counter(expected)
        keys.check(project, histories)
    behind = project.sql(source_rows(project.snapshot, "sales", project.snapshot.select("fact_sales")))
    assert Counter(row[2:] for row in behind) == Counter(sales)
