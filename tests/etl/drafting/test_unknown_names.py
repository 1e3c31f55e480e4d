"""Where a column's name or type says nothing, its values decide."""

import datetime as dt
import random
import sqlite3
from contextlib import closing
from decimal import Decimal

from tests.etl.drafting.projects import draft, draft_tables


def rows_of(**columns):
    chance = random.Random(1)
    return [
        {"day": dt.date(2024, 1, 1) + dt.timedelta(n)}
        | {name: make(chance) for name, make in columns.items()}
        for n in range(120)
    ]


def between(low, high):
    return lambda chance: round(chance.uniform(low, high), 2)


def test_gauges_and_codes_are_not_summed(tmp_path):
    rows = rows_of(
        BMI=between(18, 35),
        SBP=lambda chance: chance.randint(100, 170),
        GL=lambda chance: chance.choice([4000, 4010, 6100]),
        Nights=lambda chance: chance.randint(3, 9),
        Billed=between(50, 900),
    )
    drafted = draft_tables(tmp_path, stays=rows)
    assert drafted.sums == {"Nights", "Billed"}
    assert {"avg_bmi", "avg_sbp"} <= set(drafted.measures)
    assert "BMI stays between 18" in drafted.comments


def test_of_two_unknown_figures_only_the_one_that_grows_with_the_count_is_summed(tmp_path):
    rows = rows_of(darab=lambda chance: chance.randint(1, 9), egysegar=between(2, 90), netto=between(2, 30))
    for row in rows:
        row["netto"] = round(row["netto"] * row["darab"], 2)
    assert draft_tables(tmp_path, tetel=rows).sums == {"darab", "netto"}


def test_money_of_one_width_is_no_code(tmp_path):
    rows = rows_of(
        Principal=lambda chance: f"${chance.randint(100_000, 999_999):,}",
    )
    drafted = draft_tables(tmp_path, loans=rows)
    assert drafted.sums == {"Principal"}


def test_a_fraction_that_nothing_explains_is_not_passed_off_as_a_total(tmp_path):
    rows = rows_of(Zork=lambda chance: round(chance.lognormvariate(2, 1), 2))
    measures = draft_tables(tmp_path, probes=rows).measures
    assert measures == {"sum_zork": "sum(Zork)", "avg_zork": "avg(Zork)", "row_count": "count(*)"}


def test_dates_and_amounts_that_a_database_holds_as_text_are_used(tmp_path):
    rows = [
        (f"2024-03-{n + 1:02}", f"2024-04-01T10:{n:02}:00Z", "3.10" if n else "", "1.10") for n in range(9)
    ]
    with closing(sqlite3.connect(tmp_path / "library.db")) as database, database:
        database.execute("CREATE TABLE loan (lent TEXT, back TEXT, fee TEXT, edition TEXT)")
        database.executemany("INSERT INTO loan VALUES (?, ?, ?, ?)", rows)
    drafted = draft(tmp_path, tmp_path / "library.db")
    assert drafted.model.sources["loan"].types == {"lent": "date", "back": "timestamp", "fee": "decimal"}
    assert drafted.one("SELECT sum(fee), min(edition) FROM fact_loan") == (Decimal("24.8"), "1.10")


def test_what_cannot_be_read_is_named_in_the_draft(tmp_path):
    rows = [
        {"Date": f"{n % 9 + 1} of the first, 2024", "Montant": f"{n}.50" if n else "9 CR"} for n in range(40)
    ]
    comments = draft_tables(tmp_path, ventes=rows).comments
    assert "Date is read as text" in comments
    assert "Montant '9 CR'" in comments
