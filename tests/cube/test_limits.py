"""A query too large to be meant is refused, and never worked through."""

import pytest

import starlode
from tests.cube.projects import load, refusal

ATTRIBUTES = [f"a{number}" for number in range(41)]
DOUBLING = "".join(f"\n      m{n + 1}: m{n} * m{n}" for n in range(40))
CHAIN = "".join(f"\n      c{n + 1}: c{n} + 1" for n in range(1500))
MODEL = f"""
    sources:
      seed: seed.csv
      lines:
        sql: select id, range as n, range as k, day from seed, range(20000)
        changes_grain: true
    dimensions:
      date: {{type: date}}
    facts:
      sales:
        source: lines
        dimensions: {{date: day}}
        attributes: {{n: n, k: k, {", ".join(f"{name}: id" for name in ATTRIBUTES)}}}
        measures: {{m0: count(*), c0: sum(id)}}
    measures:{DOUBLING}{CHAIN}
"""


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    return load(tmp_path_factory.mktemp("wide"), MODEL, seed="id,day\n1,2024-01-01\n")


def test_levels(wide):
    assert len(wide.query("m0", by=ATTRIBUTES[:40], totals=True).rows()) == 41
    assert "at most 40 levels" in refusal(wide.query, "m0", by=ATTRIBUTES)


def test_columns_of_a_cross_tab(wide):
    assert len(wide.query("m0", columns="n", where="n<16000").rows()) == 16_000
    assert "over 16,000 columns" in refusal(wide.query, "m0", columns="n")


def test_cells_without_facts(wide):
    assert "over 10,000,000 cells" in refusal(
        wide.query, "m0", by=["n", "date.day"], where="date=2000..2024", show_empty=True
    )


def test_the_length_of_an_expression(wide):
    assert "at most 100,000 characters" in refusal(wide.query, "m0 + " + " " * 100_000 + "1")


@pytest.mark.parametrize("opening", ["(", "abs(", "-(", "case when true then ("])
def test_the_depth_of_brackets(wide, opening):
    def nested(depth):
        return opening * depth + "m0" + (") end" if "case" in opening else ")") * depth

    assert len(wide.query(nested(18 if "case" in opening else 25)).rows()) == 1
    for depth in 26, 3_000:
        assert "nested at most 25 deep" in refusal(wide.query, nested(depth))
        assert "nested at most 25 deep" in refusal(wide.query, "m0", where=f"{nested(depth)} > n")


def test_the_depth_of_operations(wide):
    assert wide.query(" + ".join(["m0"] * 90)).rows() == [(1_800_000,)]
    assert "nested at most 100 deep" in refusal(wide.query, " + ".join(["m0"] * 5_000))


def test_a_long_list_of_conditions_is_not_deep(wide):
    assert wide.query("m0", where=" or ".join(f"n = {number}" for number in range(300))).rows() == [(300,)]


@pytest.mark.parametrize("formula", ["m40", "c1500", "growth(" * 20 + "m0" + ", year)" * 20])
def test_formulas_that_grow_when_spelt_out(wide, formula):
    assert "over 5,000 terms or are nested over 120 deep" in refusal(wide.query, formula)


def test_readings_of_a_fact(wide):
    assert "over 200 times" in refusal(wide.query, *(f"previous(m0, day, {n})" for n in range(1, 202)))


def test_the_years_of_a_time_function(wide):
    assert "at most 200 years" in refusal(wide.query, "ytd(m0)", by="date.day", where="date.year=2024..9000")
    assert "from 1 to 10,000" in refusal(wide.query, "rolling(m0, 10001, day)")
    assert wide.query("rolling(m0, 10000, year)", "previous(m0, year, 10000)").rows()[0][:2] == (20_000, None)


@pytest.mark.parametrize("aggregates", ["off", "{declare: {sales: [[kind]]}}"])
def test_an_integer_sum_past_64_bits_names_the_fix(tmp_path, aggregates):
    model = """
        sources: {rows: rows.csv}
        facts:
          sales:
            source: rows
            attributes: [kind]
            measures: {plain: sum(CAST(n AS BIGINT)), wide: "sum(CAST(n AS DECIMAL(38, 0)))"}
        aggregates: """
    shop = load(tmp_path, model + aggregates, rows=[("kind", "n"), ("a", 2**62), ("a", 2**62)])
    with pytest.raises(starlode.DataError, match=f"{2**63} does not fit in 64 bits"):
        shop.query("plain").rows()
    assert shop.query("wide").rows() == [(2**63,)]
