"""Slowly changing dimensions."""

import datetime as dt

import pytest

import starlode


@pytest.fixture
def shop(project):
    project.model("""
        sources:
          lines: lines.csv
          customers:
            path: customers.csv
        dimensions:
          date: {type: date}
          customer:
            source: customers
            key: id
            attributes: [city, name]
            history: {track: [city]}
        facts:
          sales:
            source: lines
            dimensions: {date: day, customer: id}
            measures: {amount: sum(amount)}
    """)
    project.write("lines.csv", "day,id,amount", "2020-01-01,1,1", "2024-02-15,1,2", "2024-03-01,1,3")
    return project


def extract(project, as_of, *rows):
    project.write("customers.csv", "id,city,name,segment", *rows)
    return project.load(as_of=as_of)


def cities(project, column="city"):
    found = project.sql(
        f"SELECT {column} FROM fact_sales JOIN dim_customer USING (customer_key) ORDER BY amount"
    )
    return [city for (city,) in found]


def test_tracked_attributes_make_versions_and_the_others_are_overwritten(shop):
    extract(shop, "2024-01-01", "1,Oslo,Ann,a")
    summary = extract(shop, "2024-03-01", "1,Rome,Anne,a")
    assert (summary.dimensions[1].versions, summary.facts[0].relinked, summary.updated) == (1, 1, 0)
    march = dt.datetime(2024, 3, 1)
    assert shop.sql("SELECT * EXCLUDE (_since, _id) FROM dim_customer ORDER BY 1")[1:] == [
        (1, 1, "Oslo", "Anne", "Rome", False, dt.datetime.min, march, False),
        (2, 1, "Rome", "Anne", "Rome", False, march, None, True),
    ]
    assert cities(shop) == ["Oslo", "Oslo", "Rome"]


def test_without_a_date_a_change_takes_effect_at_the_time_of_the_load(shop):
    extract(shop, None, "1,Oslo,Ann,a")
    facts, before = shop.files("fact_sales"), dt.datetime.now(dt.UTC).replace(tzinfo=None)
    extract(shop, None, "1,Rome,Ann,a")
    assert shop.value("SELECT valid_from FROM dim_customer WHERE is_current") >= before
    assert shop.files("fact_sales") == facts
    assert not shop.load().changed


def test_a_member_that_leaves_and_returns_has_no_gap(shop):
    shop.edit("path: customers.csv", "path: customers.csv\n    on_change: replace")
    extract(shop, "2024-01-01", "1,Oslo,Ann,a", "2,Bern,Bob,a")
    extract(shop, "2024-02-01", "2,Bern,Bob,a")
    extract(shop, "2024-03-01", "1,Rome,Ann,a", "2,Bern,Bob,a")
    assert cities(shop) == ["Oslo", "Oslo", "Rome"]


def test_an_old_extract_fills_in_the_past_and_overwrites_nothing(shop):
    extract(shop, "2024-01-01", "1,Oslo,Ann,a")
    extract(shop, "2024-03-01", "1,Oslo,Ann,a")
    extract(shop, "2024-02-01", "1,Rome,Old name,a")
    assert cities(shop) == ["Oslo", "Rome", "Oslo"]
    assert cities(shop, "name") == ["Ann"] * 3


def test_a_change_that_comes_through_a_lookup_makes_a_version(shop):
    shop.edit(
        "path: customers.csv", "path: customers.csv\n    lookup: {places: segment}\n  places: places.csv"
    )
    shop.edit("[city, name]", "{city: town}")
    shop.write("places.csv", "segment,town", "a,Oslo")
    extract(shop, "2024-01-01", "1,,Ann,a")
    shop.write("places.csv", "segment,town", "a,Rome")
    shop.load(as_of="2024-03-01")
    assert cities(shop) == ["Oslo", "Oslo", "Rome"]


def test_a_newly_tracked_attribute_gets_each_versions_own_value(shop):
    extract(shop, "2024-01-01", "1,Oslo,Ann,a")
    extract(shop, "2024-03-01", "1,Rome,Ann,b")
    shop.remove("customers.csv")
    shop.edit("[city, name]", "[city, name, segment]")
    shop.edit("[city]", "[city, segment]")
    shop.load()
    assert cities(shop, "segment") == ["a", "a", "b"]
    assert cities(shop, "customer_key") == [1, 1, 2]


def test_history_can_be_started_freely_but_is_ended_only_on_request(shop):
    shop.edit("history: {track: [city]}", "# history")
    extract(shop, "2024-01-01", "1,Oslo,Ann,a")
    shop.edit("# history", "history: {track: [city]}")
    extract(shop, "2024-03-01", "1,Rome,Ann,a")
    assert cities(shop) == ["Oslo", "Oslo", "Rome"]
    shop.edit("history: {track: [city]}", "")
    assert "the history of city in customer (1 earlier version)" in shop.refused()
    assert "Discarded the history" in str(shop.load(discard=True))
    assert cities(shop, "customer_key") == [2, 2, 2]


def test_a_change_log_is_corrected_by_a_later_load_but_may_not_contradict_itself(shop):
    shop.edit("[city]}", "[city], effective: since}")
    header = "id,city,name,since"
    shop.write("customers.csv", header, "1,Oslo,Ann,", "1,Rome,Ann,2024-02-01", "1,Bern,Ann,2024-02-01")
    assert "since '2024-02-01 00:00:00': city is 'Rome'" in shop.refused()
    shop.write("customers.csv", header, "1,Oslo,Ann,", "1,Rome,Ann,2024-02-01")
    shop.load()
    assert cities(shop) == ["Oslo", "Rome", "Rome"]
    shop.write("customers.csv", header, "1,Oslo,Ann,2024-02-01")
    shop.load()
    assert cities(shop, "customer_key") == [1, 1, 1]


def test_a_date_that_cannot_be_read_is_refused(shop):
    assert "2024-03-31" in shop.refused(starlode.UsageError, as_of="31/03/2024")
