"""The planner's random queries after random incremental loads, with aggregates on and off."""

import random
import re
from itertools import pairwise

import pytest

import starlode
from starlode.cube.aggregates import choose, sizes, stored, update
from starlode.cube.aggregates.stored import read_aggregates
from tests.cube.oracle import stars
from tests.cube.oracle.answers import Oracle
from tests.cube.oracle.checks import check_answer
from tests.cube.oracle.generate import random_questions

LOADS = 5
QUERIES = 24

DECLARED = """
aggregates:
  declare:
    sales:
      - [date.month, product.subcategory, product.colour, customer.city, sales.channel]
      - [date.day, ship_date.month, product.name, product.size, customer.current_city, customer.segment]
      - [date, ship_date, product, product.product_id, customer, employee, tag, campaign, sales.channel]
    refunds:
      - [date.quarter, product.category]
      - [date, product.name, product.colour, product.size, customer.city, customer.segment]
    plans:
      - [date.year, product.category]
      - [date.month, product.category]
    stock:
      - [date.day, product.subcategory, product.colour]
      - [date.month, stock.depot]
"""


@pytest.fixture
def chosen_for_tiny_facts(monkeypatch):
    monkeypatch.setattr(stored, "MIN_ROWS", 10)
    monkeypatch.setattr(choose, "FIXED_ROWS", 1)
    monkeypatch.setattr(choose, "_LEAST_GAIN", 0.9)
    monkeypatch.setattr(choose, "_GROWN", 50)
    monkeypatch.setattr(choose, "MAX_AGGREGATES", 5)
    monkeypatch.setattr(sizes, "_BYTES_PER_VALUE", 0.1)


@pytest.fixture
def invertible(monkeypatch):
    """A least or greatest value would have each change rebuild the aggregates of sales."""
    monkeypatch.setattr(stars, "MODEL", re.sub(r".*(cheapest|dearest).*\n", "", stars.MODEL))


def compare_after_each_load(folder, seed, settings):
    """The tables that answered, and the aggregates of sales after each load."""
    star, rng = stars.random_star(seed), random.Random(seed)
    answering, kept = [], []
    for number in range(LOADS):
        warehouse, oracle = star.load(folder, settings), Oracle(star)
        kept.append(read_aggregates(warehouse.snapshot())["sales"].aggregates)
        for question in random_questions(star, seed * LOADS + number, QUERIES):
            try:
                query = question.ask(warehouse)
            except starlode.UsageError:
                continue
            plain = question.ask(warehouse, aggregates=False)
            assert "agg_" not in plain.sql
            answering.append(query.sql != plain.sql)
            if answering[-1]:
                check_answer(query, oracle.answer(question))
                assert query.to_arrow().schema == plain.to_arrow().schema, question
        star.change(rng)
    return answering, kept


def test_declared_aggregates_follow_updates_deletes_and_overwritten_attributes(tmp_path, invertible):
    answering, kept = compare_after_each_load(tmp_path, 1, DECLARED)
    assert sum(answering) > len(answering) / 2
    assert all(aggregate.signed for aggregate in kept[-1])


def test_changes_that_are_merged_into_the_aggregates_give_the_same(tmp_path, invertible, monkeypatch):
    monkeypatch.setattr(update, "MAX_FILES", 2)
    answering, kept = compare_after_each_load(tmp_path, 2, DECLARED)
    assert sum(answering) > len(answering) / 2
    signed = [aggregates[0].signed for aggregates in kept]
    assert (True, False) in pairwise(signed)


def test_chosen_aggregates_give_the_same_as_they_follow_the_log(tmp_path, chosen_for_tiny_facts):
    answering, kept = compare_after_each_load(tmp_path, 3, "aggregates: {budget: 1000}\n")
    assert sum(answering) > len(answering) / 10
    assert kept[0] != kept[-1]
