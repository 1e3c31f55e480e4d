"""Periods as people write them."""

import pytest

from starlode.cube import periods


@pytest.mark.parametrize(
    ("label", "spellings"),
    [
        ("2024-02", ["Feb 2024", "FEBRUARY, 2024", "Feb. 2024", "feb-2024", "02/2024", "2.2024"]),
        ("2024-02-05", ["5 Feb 2024", "5. February 2024", "05-Feb-2024", "Feb 5, 2024", "February 5 2024"]),
        ("2024-Q1", ["Q1 2024", "q1/2024"]),
        ("2024-W05", ["W5 2024"]),
    ],
)
def test_each_spelling_is_the_same_period(label, spellings):
    for text in spellings:
        level = periods.level_of(text)
        assert str(periods.label(periods.parse_period(text, level)[0], level)) == label, text


@pytest.mark.parametrize("text", ["1..2024", "Feb..2024", "1..Feb 2024", "5,2024", "01/02/2024"])
def test_a_range_a_list_or_an_ambiguous_day_is_no_period(text):
    assert periods.level_of(text) is None
