"""Cube queries on Spark give what they give on DuckDB.

For a longer hunt, set STARLODE_TEST_STARS and STARLODE_TEST_QUERIES (for each star).
"""

import os

import pytest

import starlode
from tests.cube.oracle.answers import Oracle
from tests.cube.oracle.checks import check_answer
from tests.cube.oracle.generate import random_questions
from tests.cube.oracle.stars import random_star
from tests.cube.test_foodmart import QUERIES, cases, check_query, foodmart  # noqa: F401

STARS = int(os.environ.get("STARLODE_TEST_STARS", 2))
RANDOM_QUERIES = int(os.environ.get("STARLODE_TEST_QUERIES", 15))


@pytest.mark.parametrize("name", QUERIES)
def test_foodmart(spark, foodmart, cases, name):  # noqa: F811
    check_query(starlode.open(foodmart.project, engine=spark), cases[name])


@pytest.mark.parametrize("seed", range(100, 100 + STARS))
def test_random_queries_give_the_oracles_cells_in_duckdbs_types(spark, tmp_path, seed):
    star = random_star(seed)
    local, oracle = star.load(tmp_path), Oracle(star)
    remote, on_spark = starlode.open(local.project, engine=spark), 0
    for question in random_questions(star, seed, RANDOM_QUERIES):
        try:
            expected = question.ask(local).result()
        except starlode.UsageError:
            continue
        query = question.ask(remote)
        result = query.result()
        check_answer(query, oracle.answer(question), result)
        assert result.relation().types == expected.relation().types, query.command
        on_spark += "Spark" in query.explain()
    assert on_spark > RANDOM_QUERIES / 2
