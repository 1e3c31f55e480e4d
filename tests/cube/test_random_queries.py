"""Random queries on random stars, against an oracle that shares no code with the planner.

For a longer hunt, set STARLODE_TEST_STARS and STARLODE_TEST_QUERIES (for each star).
"""

import os
import random

import pytest

import starlode
from tests.cube.oracle.answers import Oracle
from tests.cube.oracle.checks import check_answer, check_drill_through
from tests.cube.oracle.generate import random_questions
from tests.cube.oracle.stars import random_star

STARS = int(os.environ.get("STARLODE_TEST_STARS", 3))
QUERIES = int(os.environ.get("STARLODE_TEST_QUERIES", 680))

# The combinations that the docs say have no meaning.
REFUSALS = (
    "--other cannot gather",
    "cannot follow a balance by weekday",
    "from weeks, which do not fit",
    "has nothing to rank within",
    "cannot use another time function or a last_known balance",
)


@pytest.mark.parametrize("seed", range(STARS))
def test_every_cell_is_the_oracles_and_its_rows_add_up_to_it(tmp_path, seed):
    star = random_star(seed)
    warehouse, oracle, rng = star.load(tmp_path), Oracle(star), random.Random(seed)
    answered = drilled = 0
    for question in random_questions(star, seed, QUERIES):
        try:
            query = question.ask(warehouse)
        except starlode.UsageError as error:
            assert any(reason in error.message for reason in REFUSALS), f"{error}\n{question}"
            continue
        lines = oracle.answer(question)
        check_answer(query, lines)
        if lines:
            answered += 1
            drilled += check_drill_through(query, question, rng.choice(lines))
    assert answered > QUERIES * 0.7
    assert drilled > QUERIES * 0.15
