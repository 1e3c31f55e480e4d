"""Members and names may hold any text, and may be words that SQL or the planner uses itself."""

import json
import shlex

import openpyxl
import pytest

from tests.cube.projects import load, refusal

MEMBERS = [
    *["O'Brien", 'say "hi"', "'quoted'", "a,b", "a", "b", "a..b", "St. Ives", "x=y", "x or y = 1", "select"],
    *["two\nlines", "back\\slash", "100%", "@online", "-minus", "=1+1", "{0}", "$1", "?", "a;--b", "/* c */"],
    *["東京", "Zürich", "القاهرة", "🙂", "NULL", "this year"],
]
COLUMNS = ['Order\'s "Id"', "a.b", "x, y", "group", "地域", "Unit Price (€)"]
MODEL = """
    sources: {lines: lines.csv}
    dimensions:
      place: {source: lines, key: 地域, attributes: [a.b, "x, y"], hierarchy: [a.b, "x, y"]}
    facts:
      sales:
        source: lines
        dimensions: {place: 地域}
        attributes: [group, Order's "Id"]
        measures:
          größe: sum("Unit Price (€)")
          order: count(*)
          money: count(*)
"""


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    rows = [[member] * 5 + [number] for number, member in enumerate(MEMBERS, 1)]
    return load(tmp_path_factory.mktemp("odd"), MODEL, lines=[COLUMNS, *rows])


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


@pytest.mark.parametrize("level", ["place", "place.a.b", "x, y", "group", 'sales.Order\'s "Id"'])
def test_any_member_of_any_level_can_be_shown_and_sliced(odd, level):
    query = odd.query("größe", by=level)
    assert {row[-2]: row[-1] for row in query.rows()} == {member: n for n, member in enumerate(MEMBERS, 1)}
    for number, member in enumerate(MEMBERS, 1):
        assert query.slice(level, member).rows() == [(number,)]


def test_any_member_can_be_named_in_every_form_of_condition(odd):
    for number, member in enumerate(MEMBERS, 1):
        for condition in (
            f"group={member}",
            f"group={quoted(member)},{quoted(member)}",
            f'place."x, y" in ({quoted(member)}) and sales."größe" > 0',
        ):
            assert odd.query("größe", where=condition, by="group", totals=True).rows()[0][:2] == (
                member,
                number,
            )
        assert odd.query(f"größe filter (where group={quoted(member)})").rows() == [(number,)]


def test_a_keyword_can_be_a_measure(odd):
    assert odd.query("money filter (where group=a)").rows() == [(1,)]
    assert odd.query(
        "order", 'größe / "order" as "my, ""mean"""', sort='"my, ""mean"""'
    ).result().columns == [
        "order",
        'my, "mean"',
    ]


def test_the_printed_command_asks_the_same(odd):
    for member in MEMBERS:
        query = odd.query("größe", by="group").slice("place", member)
        assert shlex.split(query.command)[3:] == ["--by", "group", "--where", query.query.where[0]]


def test_members_reach_files_as_they_are(odd, tmp_path):
    query = odd.query("größe", by="group", sort="größe")
    assert [row["sales.group"] for row in json.loads(query.to_text("json"))] == MEMBERS
    query.write(tmp_path / "odd.xlsx")
    cells = list(openpyxl.load_workbook(tmp_path / "odd.xlsx").active.iter_rows(min_row=2))
    assert [(member.value, member.data_type, size.value) for member, size in cells] == [
        (member, "s", number) for number, member in enumerate(MEMBERS, 1)
    ]


def test_a_misspelt_member_is_an_error_that_names_the_nearest(odd):
    for condition in "place=Zurich", "place!=Zurich", "place=a,Zurich", "place = 'Zurich' or place = 'a'":
        assert refusal(odd.query, "order", where=condition) == (
            "place has no member 'Zurich'.\n  Did you mean 'Zürich'?"
        )


OWN_WORDS = """
    sources: {lines: lines.csv}
    dimensions:
      calendar: {type: date}
      cells: {source: lines, key: totalled, attributes: [period]}
      members: {source: lines, key: day, parent: value}
    facts:
      facts:
        source: lines
        dimensions: {calendar: time_key, cells: totalled, members: day}
        attributes: {time_key: period, part_1: day}
        measures:
          totalled: sum(weight)
          weight: sum(weight * 2)
          sum_totalled: count(*)
          next_key: {sql: sum(weight), over_time: last_known}
"""


def test_names_may_be_those_that_the_planner_uses_in_its_sql(tmp_path):
    lines = "time_key,totalled,period,day,value,weight\n2024-01-01,a,p,x,,1\n2024-01-02,b,p,y,x,10\n"
    warehouse = load(tmp_path, OWN_WORDS, lines=lines)
    measures = ["sum_totalled", "totalled", "running(weight) as value_1", "next_key as is_top"]
    by = ["cells.period", "calendar.day", "members_subtree", "facts.time_key"]
    query = warehouse.query(*measures, by=by, totals=True, top=9, having="totalled > 0")
    assert query.rows()[-1][4:8] == (2, 11, 22, 11)
    for measure, column, total in ("value_1", "weight", 22), ("is_top", "next_key_on_date", 11):
        assert sum(query.drill_through(measure).to_arrow()[column].to_pylist()) == total
    assert len(warehouse.query("totalled", by=["cells", "members", "part_1"], show_empty=True).rows()) == 8


def test_a_facts_own_weight_is_kept_apart_from_a_bridges(tmp_path):
    model = """
        sources: {parcels: parcels.csv, payers: payers.csv}
        dimensions:
          payer: {source: payers, key: payer}
        facts:
          parcels:
            source: parcels
            dimensions:
              payer: {key: id, bridge: {source: payers, key: payer, weight: part}}
            measures: {weight: sum(kg)}
    """
    post = load(tmp_path, model, parcels="id,kg\n1,8\n", payers="id,payer,part\n1,a,0.25\n1,b,0.75\n")
    rows = post.query("weight", where="payer=a").drill_through()
    assert (rows.columns, rows.rows()) == (["weight", "bridge.weight"], [(8, 0.25)])


def test_a_drill_into_one_member_and_month_shows_them_and_no_row_without_facts(tmp_path):
    model = """
        sources: {rows: rows.csv}
        dimensions:
          date: {type: date}
          place: {source: rows, attributes: [land, town], hierarchy: [land, town]}
        facts: {sales: {source: rows, dimensions: {date: day, place: }, measures: {n: count(*)}}}
    """
    shop = load(
        tmp_path, model, rows="day,land,town\n2024-02-03,O'Hara,A\n2024-03-01,O'Hara,B\n2024-02-03,X,C\n"
    )
    drill = ["date.year=2024", "date.quarter=2024-Q1", "land=O'Hara"]
    assert shop.query("n", by="town", where=[*drill, "date.month=2024-02"]).rows() == [("O'Hara", "A", 1)]
    for nothing in ("date.month=2023-02", "town=C", "land=X"):
        assert shop.query("n", by="town", where=[*drill, nothing]).rows() == []


def test_a_list_of_members_starts_no_search_for_a_misspelt_one(tmp_path, monkeypatch):
    model = """
        sources: {rows: rows.csv}
        facts: {sales: {source: rows, attributes: [kind], measures: {n: count(*)}}}
    """
    shop = load(tmp_path, model, rows="kind\na\nb\nc\n")
    monkeypatch.delattr(type(shop.cube().members), "like")
    assert shop.query("n", where=["kind=a,b", "kind=a..c"]).rows() == [(2,)]


def test_a_label_that_is_part_of_the_key_is_shown_once(tmp_path):
    model = """
        sources: {rows: rows.csv}
        dimensions: {product: {source: rows, key: [code, name], attributes: [name], label: name}}
        facts: {sales: {source: rows, dimensions: {product: [code, name]}, measures: {n: count(*)}}}
    """
    result = load(tmp_path, model, rows="code,name\nA,Tea\nA,Oats\nB,Tea\n").query("n", by="product").result()
    assert result.columns == ["product", "product.code", "n"]
    assert result.rows() == [("Oats", "A", 1), ("Tea", "A", 1), ("Tea", "B", 1)]
