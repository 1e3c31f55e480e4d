"""Reading a model: what it means, and what is said when it is wrong."""

import random
import re
import textwrap
from importlib.resources import files

import pytest

from starlode import ModelError
from starlode.api.project import read_model

SMALL = """\
sources:
  lines: lines.csv
dimensions:
  date: {type: date}
  place: {source: lines, key: code, attributes: [country, city], hierarchy: [country, city]}
facts:
  sales:
    source: lines
    dimensions: {date: day, place: code}
    measures:
      revenue: sum(amount)
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "starlode.yaml").write_bytes(
            text if isinstance(text, bytes) else textwrap.dedent(text).encode()
        )
        model_file, star = read_model(tmp_path)
        return model_file.model, star

    return read


@pytest.fixture
def errors(read):
    def errors(text):
        with pytest.raises(ModelError) as error:
            read(text)
        return str(error.value)

    return errors


def test_all_errors_come_together_with_their_lines_and_the_nearest_names(errors):
    text = SMALL.replace("source: lines,", "source: line,").replace("[country, city]}", "[contry, city]}")
    text += "    atributes: [channel]\nmeasures:\n  tax: revnue * 0.2\ntime_zone: Europe/Londn\n"
    found = errors(text).splitlines()
    assert found[:9] == [
        "The model has 5 errors.",
        "starlode.yaml:5: There is no source 'line'.",
        "  Did you mean 'lines'?",
        "starlode.yaml:5: place has no attribute 'contry'.",
        "  Did you mean 'country' or 'city'?",
        "starlode.yaml:12: Unknown key 'atributes' in facts.sales.",
        "  Did you mean 'attributes'?",
        "starlode.yaml:14: tax uses 'revnue', which is not another measure.",
        "  Did you mean 'revenue'?",
    ]
    assert found[9] == "starlode.yaml:15: There is no time zone 'Europe/Londn'."
    assert found[10].startswith("  Did you mean 'Europe/London'")


def test_scalars_stay_as_written(read):
    order = "[NO, 007, 1.10, 1e3, on, null, 2024-01-01, 12:30]"
    _, star = read(SMALL.replace("[country, city],", f"{{country: {{sql: NO, order: {order}}}, city: 007}},"))
    place = star.dimensions["place"]
    assert place.orders["country"] == ("NO", "007", "1.10", "1e3", "on", "null", "2024-01-01", "12:30")
    assert (place.columns["country"], place.columns["city"]) == ("NO", "007")


def test_numbers_and_booleans_are_typed_by_their_key(read):
    model, _ = read(SMALL + "queries:\n  best: {measures: revenue, by: city, top: 5, totals: Yes}\n")
    assert (model.queries["best"].measures, model.queries["best"].top, model.queries["best"].totals) == (
        ("revenue",),
        5,
        True,
    )


def test_anchors_and_merge_keys_share_parts_of_a_model(read):
    text = SMALL.replace("  sales:\n", "  sales: &sales\n")
    _, star = read(text + "  returns:\n    <<: *sales\n    measures: {returned: sum(amount)}\n")
    assert list(star.facts["returns"].links) == ["date", "place"]
    assert list(star.facts["returns"].inputs) == ["returned"]


def test_a_repeated_key_is_an_error(errors):
    assert errors(SMALL + "      revenue: sum(price)\n") == (
        "starlode.yaml:12: The key 'revenue' is repeated in facts.sales.measures.\n"
        "  It is also on line 11. Remove or rename one."
    )


def test_a_plain_sum_is_a_column_of_its_name_and_a_balance_is_not(read):
    more = "      stock: {sql: sum(units), over_time: last}\n      most: max(units)\n      rows: count(*)\n"
    assert read(SMALL + more)[1].facts["sales"].inputs == {"revenue": "amount", "stock_on_date": "units"}


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("measures: {a: b + 1, b: c * 2, c: a}", "12: These measures are defined in a circle: "),
        ("measures: {a: a + 1}", "12: a uses 'a', which is not another measure."),
        ("filters: {a: '@a'}", "12: These filters are defined in a circle: a → a."),
        ("measures: {Revenue: revenue * 2}", "already a measure called 'Revenue'"),
        ("measures: {net sales: revenue}", "'net sales' cannot be a name."),
        ("measures: {a: {sql: revenue, format: euros}}", "How tables show it: percent, integer, money"),
        ("measures:\n  a: avg(revenue per twon)", "13: There is no level 'twon'."),
        ("measures:\n  a: growth(revenue, yeer)", "13: 'yeer' is not a unit of time."),
        ("measures:\n  a: ntile(revenue, many)", "13: ntile() needs a whole number"),
        ("measures:\n  a: revenue filter (where @nothing)", "13: The model has no filter 'nothing'."),
        ("      tax: amount * 0.2", "To add up a column, write sum(amount)."),
        ("      tax: sum(max(amount))", "one aggregate is inside another"),
        ("      tax: sum(distinct amount)", "Only count() takes DISTINCT."),
        ("      tax: percentile(amount, 90)", "a fraction from 0 to 1"),
        ("      tax: sum((select 1))", "may use only columns"),
        ("      tax: {sql: sum(a), over_time: latest}", "Did you mean 'last'"),
        ("      tax: {sql: max(a), over_time: average}", "takes sums and plain counts"),
        ("filters: {north: citty=Leeds}", "Did you mean 'city'"),
        ("queries: {best: {measures: revenue, top: 3}}", "--top needs a level"),
        (
            "queries: {best: {measures: revenue, top: many}}",
            "cannot be 'many'.\n  It takes a whole number from 1.",
        ),
        ("queries: {best: {by: city}}", "queries.best needs the key 'measures'."),
        ("dimensions: {}", "The key 'dimensions' is repeated"),
        ("\tfilters: {}", "12: This is not valid YAML"),
        ("---\nmeasures: {}", "This is not valid YAML"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_is_the_only_error(errors, more, message):
    found = errors(SMALL + more)
    assert found.startswith("starlode.yaml:")
    assert message in found


LAUGHS = (
    "queries:\n  q0: &q0 {measures: ["
    + "a, " * 1000
    + "]}\n"
    + "".join(f"  q{n}: *q0\n" for n in range(1, 300))
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "The model is empty."),
        ("just words", "the model must hold keys."),
        ("- a\n- b", "the model must hold keys."),
        ("sources: {}\nfacts: {}", "at least one fact"),
        (b"sources: {caf\xe9: a.csv}", "not UTF-8"),
        (SMALL + "#" * 2_000_000, "at most 2,000,000 bytes"),
        ("[" * 5_000, "nested too deeply"),
        ("facts: &a {b: {<<: *a, measures: *a}}\nsources: &b {<<: *b}", "starlode.yaml"),
        (SMALL + LAUGHS, "at most 200,000 values"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_is_no_model_is_refused(errors, text, message):
    assert message in errors(text)


JUNK = [
    *[
        "",
        "[]",
        "{}",
        "[[a]]",
        "{a: {b: c}}",
        "[a, a]",
        "~",
        "-1",
        "0",
        "1e999",
        "99999999999999999999",
        "true",
    ],
    *[
        "date",
        "sales",
        "product",
        "name",
        "month",
        "Name",
        "_id",
        "date_key",
        "'\"'",
        '"\\0"',
        '"\\ud800"',
        "é",
    ],
    *[
        "*a",
        "&a b",
        "!!binary x",
        "? [a]",
        "{[a]: b}",
        "{source: lines}",
        "{type: date}",
        "{key: a, level: name}",
    ],
    *[
        "sum()",
        "count(distinct)",
        "count(distinct *)",
        "sum(*)",
        "'*'",
        "sum(a) over ()",
        "a.b.c.d.e",
        "a[]",
        "x['a']",
    ],
    *[
        "ytd()",
        "recency(1)",
        "rank(revenue, 1)",
        "share(revenue, a.b)",
        "avg(revenue per)",
        "avg(revenue per 1)",
    ],
    *[
        "percentile(revenue per date)",
        "percentile(a, -0)",
        "weighted_avg(*, *)",
        "starlode_x(a)",
        "revenue filter (where )",
    ],
    *[
        "x['a'] filter (where a)",
        "sum(a) filter (where b) filter (where c)",
        "sum(a filter (where b))",
        "a; b",
        "a as b",
    ],
    *[
        "date=",
        "date=..",
        "date in ()",
        "product under",
        "date between 1 and",
        "'@'",
        "not",
        "=",
        "name=a..b..c",
    ],
]
PIECE = re.compile(r"(?<=: )[^#\n]+|\w+(?=:)|(?<=[\[ ])\w+(?=[,\]}])|^.+\n", re.MULTILINE)
MORE = """
aggregates:
  declare: {sales: [[date.month, product.category]]}
"""


def mangled(text, rng):
    for _ in range(rng.randint(1, 3)):
        pieces = [found for start in range(0, len(text), 97) if (found := PIECE.search(text, start))]
        piece, junk = rng.choice(pieces), rng.choice([*JUNK, *(found[0] for found in pieces)])
        text = text[: piece.start()] + junk + text[piece.end() :]
    return text


@pytest.mark.parametrize("example", ["demo", "adventureworks"])
def test_no_mangled_model_gives_a_traceback(read, example, count=300):
    text = (files("starlode.schemas") / f"{example}.yaml").read_text() + MORE * (example == "demo")
    read(text)
    refused = 0
    for seed in range(count):
        try:
            read(mangled(text, random.Random(seed)))
        except ModelError as error:
            assert "starlode.yaml" in str(error)
            refused += 1
    assert refused > count / 2


@pytest.mark.parametrize("place", ["      odd: {}", "measures:\n  odd: {}", "filters:\n  odd: {}"])
def test_no_odd_expression_gives_a_traceback(read, place):
    refused = 0
    for junk in JUNK:
        try:
            read(SMALL + place.format(junk))
        except ModelError:
            refused += 1
    assert refused > len(JUNK) / 2
