"""Members, their keys and their values."""

import datetime as dt

import pytest

FLAT = """
    sources:
      lines: in/*.csv
    dimensions:
      product:
        source: lines
        key: code
        attributes: [name]
    facts:
      sales:
        source: lines
        dimensions: {product: code}
        measures: {amount: sum(amount)}
"""
SEPARATE = """
    sources:
      lines: in/*.csv
      products: products.csv
    dimensions:
      product:
        source: products
        key: code
        attributes: [name]
    facts:
      sales:
        source: lines
        dimensions: {product: code}
        measures: {amount: sum(amount)}
"""


def members(project):
    return project.sql("FROM dim_product ORDER BY 1")


def sold(project):
    return project.sql(
        "SELECT code, name, amount FROM fact_sales JOIN dim_product USING (product_key) ORDER BY 3"
    )


def test_unknown_and_inferred_members_keep_every_fact_and_every_key(project):
    project.model(SEPARATE)
    project.write("products.csv", "code,name", "B,Bolt")
    project.write("in/a.csv", "code,amount", "B,1", ",3", "C,2")
    assert project.load().dimensions[0].inferred == 1
    assert members(project) == [(0, None, None, None), (1, "B", "Bolt", False), (2, "C", None, True)]
    facts = project.files("fact_sales")
    project.write("products.csv", "code,name", "A,Axe", "C,Cog")
    project.load()
    assert members(project)[1:] == [(1, "B", "Bolt", False), (2, "C", "Cog", False), (3, "A", "Axe", False)]
    assert project.files("fact_sales") == facts
    assert sold(project) == [("B", "Bolt", 1), ("C", "Cog", 2), (None, None, 3)]


def test_a_changed_value_is_overwritten_and_an_unchanged_dimension_keeps_its_file(project):
    project.model(SEPARATE)
    project.write("in/a.csv", "code,amount", "B,1")
    for name in ("Bolt", "", "Bolt"):
        project.write("products.csv", "code,name", f"B,{name}")
        project.load()
        assert sold(project) == [("B", name or None, 1)]
    files = project.files("dim_product")
    project.write("in/b.csv", "code,amount", "B,2")
    project.load()
    assert project.files("dim_product") == files
    project.write("products.csv", "code,name", "B,Bolt", "B,Screw")
    assert "name is 'Bolt' in products.csv row 2 but 'Screw' in products.csv row 3" in project.refused()


@pytest.mark.parametrize(
    ("rule", "winner"),
    [("pick: most_common", "Bolt"), ("latest_by: day", "Nut"), ("pick: last", "damaged")],
)
def test_conflicting_values_stop_the_load_until_the_model_says_which_wins(project, rule, winner):
    project.model(FLAT)
    project.write("in/a.csv", "code,name,day,amount", "B,Bolt,2024-01-01,1", "B,Bolt,2024-01-02,2")
    project.load()
    blanks = [f"B,,2024-03-0{n},0" for n in (1, 2, 3)]
    project.write("in/b.csv", "code,name,day,amount", "B,Nut,2024-02-01,3", *blanks, "B,damaged,2024-01-09,4")
    message = project.refused()
    assert "code 'B': name is 'Bolt' in in/a.csv row 3 but 'damaged' in in/b.csv row 6" in message
    assert all(fix in message for fix in ("pick: most_common", "latest_by", "wider `key`"))
    project.edit("key: code", f"key: code\n    {rule}")
    project.load()
    assert members(project)[1:] == [(1, "B", winner, False)]


def test_a_value_corrected_throughout_a_flat_file_is_no_conflict(project):
    project.model(FLAT.replace("dimensions: {", "key: amount\n        dimensions: {"))
    project.write("in/a.csv", "code,name,amount", "B,Blot,1", "B,Blot,2")
    project.load()
    project.write("in/a.csv", "code,name,amount", "B,Bolt,1", "B,Bolt,2")
    project.load()
    assert sold(project) == [("B", "Bolt", 1), ("B", "Bolt", 2)]


def test_keys_match_however_their_numbers_are_written(project):
    project.model(SEPARATE)
    project.write("products.csv", "code,name", "17850,Bolt", "7,Seven")
    project.write("in/a.csv", "code,amount", "17850.0,1")
    project.load()
    project.write("products.csv", "code,name", "17850,Bolt", "7,Seven", "007,Bond", "X1,Cog")
    project.write("in/b.csv", "code,amount", "17850,2", "7,3")
    project.load()
    assert sold(project) == [("17850", "Bolt", 1), ("17850", "Bolt", 2), ("7", "Seven", 3)]
    assert len(members(project)) == 5


def test_keys_of_several_columns_are_compared_by_value(project):
    project.model("""
        sources: {lines: in/*.json}
        dimensions:
          pair: {source: lines, key: [a, b]}
          kind: {source: lines, attributes: [a, b]}
        facts:
          sales: {source: lines, key: [a, b], dimensions: {pair: [a, b], kind: }, measures: {n: sum(n)}}
    """)
    pairs = [
        ('"1"', '"23"'),
        ('"12"', '"3"'),
        ('"x"', "null"),
        ('"x"', '"y"'),
        ("null", '"x"'),
        ("null", "null"),
    ]
    for n in (1, 2):
        project.write(f"in/{n}.json", *(f'{{"a": {a}, "b": {b}, "n": {n}}}' for a, b in pairs))
        project.load()
        found = (
            "SELECT count(DISTINCT pair_key), count(DISTINCT kind_key), sum(n), min(pair_key) FROM fact_sales"
        )
        assert project.sql(found) == [(6, 6, 6 * n, 0)]
        assert (
            project.value("SELECT count(*) FROM dim_pair")
            == project.value("SELECT count(*) FROM dim_kind")
            == 6
        )


DATED = """
    sources: {lines: lines.csv}
    dimensions:
      date: {type: date, fiscal_year_start: 4}
    facts:
      sales:
        source: lines
        dimensions:
          date: day
        measures: {amount: sum(amount)}
"""


def test_the_calendar_holds_whole_years_and_a_stray_year_brings_only_itself(project):
    project.model(DATED)
    project.write("lines.csv", "day,amount", "20210101,1", "20240229,2", "19000101,3", "99991231,4", "0,5")
    project.load()
    years = project.sql("SELECT year, count(*) FROM dim_date WHERE date_key > 0 GROUP BY 1 ORDER BY 1")
    assert years == [(1900, 365), (2021, 365), (2022, 365), (2023, 365), (2024, 366), (9999, 365)]
    found = project.sql(
        "SELECT week, fiscal_quarter FROM fact_sales JOIN dim_date USING (date_key) ORDER BY amount"
    )
    assert (found[0], found[4]) == (("2020-W53", "FY2021-Q4"), (None, None))


def test_a_number_that_is_no_date_is_named(project):
    project.model(DATED)
    project.write("lines.csv", "day,amount", "20240101,1", "20240230,2")
    message = project.refused()
    assert "20240230" in message
    assert "lines.csv row 3" in message


def test_the_models_time_zone_decides_the_day(project):
    project.model(DATED)
    project.write("lines.csv", "day,amount", "2024-01-01T23:30:00Z,1")
    project.load()
    assert project.value("SELECT date_key FROM fact_sales") == 20240101
    project.model(project.text + "time_zone: Asia/Tokyo")
    project.load()
    assert project.value("SELECT date_key FROM fact_sales") == 20240102


@pytest.mark.parametrize(
    ("level", "values", "start"),
    [
        ("month", ["'2024-05'", "202405", "DATE '2024-05-17'", "20240517"], dt.date(2024, 5, 1)),
        ("quarter", ["'2024-Q2'", "'2024-06-30'"], dt.date(2024, 4, 1)),
        ("year", ["2024", "TIMESTAMP '2024-12-31 23:59'"], dt.date(2024, 1, 1)),
        ("week", ["'2020-W53'", "DATE '2021-01-01'"], dt.date(2020, 12, 28)),
        ("fiscal_year", ["2025", "'FY2025'", "DATE '2025-03-31'"], dt.date(2024, 4, 1)),
        ("fiscal_quarter", ["'FY2025-Q4'", "DATE '2025-02-01'"], dt.date(2025, 1, 1)),
    ],
)
def test_a_coarse_date_is_the_first_day_of_its_period(project, level, values, start):
    roles = [f'r{n}: {{dimension: date, level: {level}, key: "{value}"}}' for n, value in enumerate(values)]
    project.model(DATED.replace("date: day", "\n          ".join(roles)))
    project.write("lines.csv", "amount", "1")
    project.load()
    assert project.sql("SELECT COLUMNS('_key') FROM fact_sales") == [(int(f"{start:%Y%m%d}"),) * len(values)]


TREE = """
    sources: {staff: staff.csv}
    dimensions:
      employee: {source: staff, key: id, parent: boss}
    facts:
      pay: {source: staff, key: id, dimensions: {employee: id}, measures: {people: count(*)}}
"""


def ancestors(project):
    return project.sql(
        "SELECT e.id, list_sort(list(a.id)) FROM tree_employee JOIN dim_employee e USING (employee_key) "
        "JOIN dim_employee AS a ON a.employee_key = ancestor_key GROUP BY e.employee_key, 1 ORDER BY ALL"
    )


def test_a_tree_pairs_each_member_with_all_above_it_and_refuses_a_cycle(project):
    project.model(TREE)
    project.write("staff.csv", "id,boss", "1,", "2,1", "3,2", "4,4", "5,0")
    project.load()
    assert ancestors(project) == [(1, [1]), (2, [1, 2]), (3, [1, 2, 3]), (4, [4]), (5, [5]), (None, [None])]
    project.write("staff.csv", "id,boss", "1,3", "2,1", "3,2", "4,3")
    assert "cycle: '1' → '3' → '2' → '1'" in project.refused()


def test_an_earlier_version_stays_under_its_earlier_parent(project):
    project.model(TREE.replace("parent: boss", "parent: boss, history: boss"))
    project.write("staff.csv", "id,boss", "1,", "2,", "3,1")
    project.load(as_of="2024-01-01")
    project.write("staff.csv", "id,boss", "1,", "2,", "3,2")
    project.load(as_of="2024-02-01")
    assert ancestors(project)[2:4] == [(3, [1, 3]), (3, [2, 3])]


def test_a_fact_at_a_coarser_grain_links_to_the_members_of_its_level(project):
    project.model("""
        sources: {products: products.csv, budget: budget.csv}
        dimensions:
          product:
            {source: products, key: code, attributes: [family, category], hierarchy: [family, category]}
        facts:
          budget:
            source: budget
            dimensions: {product: {level: category, key: category}}
            measures: {planned: sum(planned)}
    """)
    planned = (
        "SELECT family, category, planned FROM fact_budget "
        "JOIN dim_product_category ON product_key = product_category_key ORDER BY 3"
    )
    project.write("products.csv", "code,family,category", "1,Food,Dairy", "2,Food,Dairy")
    project.write("budget.csv", "family,category,planned", "Food,Dairy,1", ",,3", "Drink,Tea,2")
    project.load()
    assert project.sql(planned) == [("Food", "Dairy", 1), (None, "Tea", 2), (None, None, 3)]
    project.write("products.csv", "code,family,category", "3,Drink,Tea")
    project.load()
    assert project.sql(planned)[1] == ("Drink", "Tea", 2)
    project.write("products.csv", "code,family,category", "4,Drink,Dairy")
    assert "'Dairy' could be 'Drink' > 'Dairy' or 'Food' > 'Dairy'" in project.refused()
    project.edit("key: category", "key: [family, category]")
    project.load()
    assert project.sql(planned)[:2] == [("Food", "Dairy", 1), ("Drink", "Tea", 2)]


def test_an_extract_may_equal_an_earlier_one_but_a_copy_of_that_changes_nothing(project):
    project.model("""
        sources: {people: in/*.csv, lines: lines.csv}
        dimensions:
          person: {source: people, key: id, attributes: [city]}
        facts:
          sales: {source: lines, dimensions: {person: id}, measures: {n: count(*)}}
    """)
    project.write("lines.csv", "id", "1")
    extracts = [("may", "Oslo", "Oslo"), ("june", "Rome", "Rome"), ("may (1)", "Oslo", "Rome")]
    for name, city, expected in [*extracts, ("july", "Oslo", "Oslo")]:
        project.write(f"in/{name}.csv", "id,city", f"1,{city}")
        project.load()
        assert project.value("SELECT max(city) FROM dim_person") == expected
