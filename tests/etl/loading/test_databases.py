"""Loads from a database, whole or from a cursor."""

import sqlite3
from contextlib import closing

import pytest

import starlode


@pytest.fixture
def shop(project):
    project.model(f"""
        sources:
          lines:
            url: sqlite:///{project.folder}/shop.db
            table: lines
        facts:
          sales:
            source: lines
            key: id
            measures: {{amount: sum(amount)}}
    """)
    execute(project, "CREATE TABLE lines (id INTEGER, amount INTEGER, changed INTEGER)")
    execute(project, "INSERT INTO lines VALUES (1, 10, 100), (2, 20, 200), (3, 30, 300)")
    return project


def execute(project, statement):
    with closing(sqlite3.connect(project.folder / "shop.db")) as connection, connection:
        connection.execute(statement)


def amounts(project):
    return [amount for (amount,) in project.sql("SELECT amount FROM fact_sales ORDER BY 1")]


def test_deletes_follow_the_source_only_when_the_model_asks(shop):
    shop.load()
    assert not shop.load().changed
    execute(shop, "DELETE FROM lines WHERE id = 1")
    shop.load()
    assert amounts(shop) == [10, 20, 30]
    shop.edit("table: lines", "table: lines\n    on_change: replace")
    assert "1 row that lines had and no longer has" in shop.refused()
    shop.load(discard=True)
    assert amounts(shop) == [20, 30]
    execute(shop, "DELETE FROM lines WHERE id = 2")
    assert shop.load().deleted == 1


@pytest.mark.parametrize("key_on", ["fact", "source"])
def test_rows_that_tie_with_the_cursor_or_commit_late_are_loaded_once(shop, key_on):
    shop.edit("table: lines", "table: lines\n    cursor: changed\n    overlap: 50")
    if key_on == "source":
        shop.edit("    key: id\n", "")
        assert "Give the source a `key`" in shop.refused(starlode.ModelError)
        shop.edit("table: lines", "table: lines\n    key: id")
    shop.load()
    execute(shop, "INSERT INTO lines VALUES (4, 40, 300), (5, 50, 290)")
    execute(shop, "UPDATE lines SET amount = 11, changed = 310 WHERE id = 1")
    summary = shop.load()
    assert (summary.sources[0].read, summary.sources[0].unchanged) == (4, 1)
    assert amounts(shop) == [11, 20, 30, 40, 50]
    assert not shop.load().changed
