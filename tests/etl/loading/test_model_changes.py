"""A changed model is applied from what the store holds, and is checked before anything is built."""

import shutil

import pytest

import starlode


@pytest.fixture
def shop(project):
    project.model("""
        sources:
          lines:
            path: lines.csv
        dimensions:
          date: {type: date}
          product:
            source: lines
            key: code
            attributes: [name]
        facts:
          sales:
            source: lines
            dimensions: {date: day, product: code}
            measures:
              units: sum(units)
    """)
    project.write(
        "lines.csv",
        "day,code,name,colour,units,Unit Price",
        "2024-01-01,B,Bolt,red,1,5",
        "2024-01-02,A,Axe,blue,2,7",
    )
    return project


def test_a_new_measure_attribute_dimension_and_fact_need_no_original(shop):
    shop.load()
    keys = shop.sql("SELECT code, product_key FROM dim_product ORDER BY 2")
    shop.remove("lines.csv")
    shop.edit(
        "[name]", "{title: name, colour: upper(colour)}\n  shade: {source: lines, attributes: [colour]}"
    )
    shop.edit("product: code}", "product: code, shade: }")
    shop.model(
        shop.text
        + '      revenue: sum(units * "Unit Price")\n  visits: {source: lines, measures: {n: count(*)}}'
    )
    assert "fits its sources" in str(shop.warehouse.check())
    shop.load()
    assert shop.sql("SELECT code, product_key FROM dim_product ORDER BY 2") == keys
    found = (
        "SELECT title, p.colour, s.colour, revenue FROM fact_sales JOIN dim_product AS p USING (product_key) "
        "JOIN dim_shade AS s USING (shade_key) ORDER BY 1"
    )
    assert shop.sql(found) == [("Axe", "BLUE", "blue", 14), ("Bolt", "RED", "red", 5)]
    assert shop.value("SELECT count(*) FROM fact_visits") == 2


def test_a_new_formula_rewrites_no_file(shop):
    shop.load()
    tables = shop.snapshot.manifest.tables
    shop.model(shop.text + "measures: {double: units * 2}")
    assert shop.load().changed
    assert all(shop.snapshot.manifest.tables[name] == tables[name] for name in shop.snapshot.star.tables())


def test_a_new_key_gives_new_members_and_reuses_no_surrogate_key(shop):
    shop.load()
    shop.edit("key: code", "key: colour")
    shop.edit("product: code", "product: colour")
    shop.load()
    found = (
        "SELECT product_key, colour, units FROM fact_sales JOIN dim_product USING (product_key) ORDER BY 1"
    )
    assert shop.sql(found) == [(3, "blue", 2), (4, "red", 1)]


def test_dropping_a_source_says_what_it_would_cost(shop):
    shop.edit("sources:", "sources:\n  old: lines.csv")
    shop.load()
    shop.edit("\n  old: lines.csv", "")
    message = shop.refused()
    assert "the stored copy of the source old (2 rows)" in message
    assert "--discard" in message
    shop.load(discard=True)
    assert "source/old" not in shop.snapshot.manifest.tables


def test_dropping_a_column_that_cannot_be_read_again_says_what_it_would_cost(shop):
    shop.load()
    shop.remove("lines.csv")
    shop.edit("path: lines.csv", "path: lines.csv\n    drop: colour")
    assert "2 values of lines.colour" in shop.refused()
    shop.load(discard=True)
    path = shop.snapshot.folder / shop.files("source/lines")[0].path
    assert "colour" not in [row[0] for row in shop.sql(f"DESCRIBE FROM '{path}'")]


def test_a_dry_run_saves_nothing(shop):
    summary = shop.load(dry_run=True)
    assert (summary.added, summary.snapshot) == (2, 0)
    assert "Dry run" in str(summary)
    assert not list(shop.folder.rglob("*.parquet"))


def test_a_copied_project_has_nothing_to_load(shop, tmp_path_factory):
    shop.load()
    copy = shutil.copytree(shop.folder, tmp_path_factory.mktemp("elsewhere") / "shop")
    assert not starlode.open(copy).load().changed


@pytest.mark.parametrize("method", ["check", "load"])
def test_all_problems_are_reported_together_with_lines_and_nearest_names(shop, method):
    shop.edit("[name]", "[nme, Unit Prise]")
    shop.edit("date: day", "date: units > 1")
    shop.model(shop.text + "      a: sum(unts * 2)\n      b: sum(name)\n      c: sum(lenght(name))")
    with pytest.raises(starlode.ModelError) as error:
        getattr(shop.warehouse, method)()
    message = str(error.value)
    assert "6 errors" in message
    for part in (
        "starlode.yaml:10: lines has no column 'nme'.\n  Did you mean 'name'?",
        "starlode.yaml:10: lines has no column 'Unit Prise'.\n  Did you mean 'Unit Price'",
        "starlode.yaml:14: 'units > 1' is BOOLEAN, which cannot be a date",
        "starlode.yaml:17: lines has no column 'unts'.\n  Did you mean 'units'",
        "starlode.yaml:18: sum() in b needs numbers",
        "starlode.yaml:19: Cannot compute",
    ):
        assert part in message
    assert shop.snapshot is None


def test_check_names_last_known_when_snapshots_are_sparse(shop):
    shop.edit("units: sum(units)", "stock: {sql: sum(units), over_time: last}")
    rows = [f"2024-01-0{n},{'AB'[n % 2]},x,1" for n in range(1, 9)]
    shop.write("lines.csv", "day,code,name,units", *rows)
    assert "over_time: last_known" in str(shop.warehouse.check())
    assert not (shop.folder / "store").exists()
    shop.load()
    assert "over_time: last_known" in str(shop.warehouse.check())
    shop.write(
        "lines.csv", "day,code,name,units", *rows, *(f"2024-01-0{n},{'BA'[n % 2]},x,1" for n in range(1, 9))
    )
    shop.load()
    assert "last_known" not in str(shop.warehouse.check())


def test_check_does_not_judge_a_type_by_the_first_rows(shop):
    shop.edit("[name]", "{cancelled: code like 'C%'}")
    shop.write("lines.csv", "day,code,units", *(f"2024-01-01,{n},1" for n in range(5_000)), "2024-01-01,C1,1")
    assert "fits its sources" in str(shop.warehouse.check())


def test_a_misspelt_name_is_reported_before_a_long_reading(shop, monkeypatch):
    monkeypatch.setattr("starlode.etl.load._LONG_READ_BYTES", 10)
    shop.edit("[name]", "[nme]")
    shop.write("lines.csv", "day,code,name,units", "2024-01-01,B,Bolt,1", "2024-01-01,B,Bolt,1,ragged")
    assert "Did you mean 'name'?" in shop.refused(starlode.ModelError)
