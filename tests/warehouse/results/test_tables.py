from decimal import Decimal as D
from textwrap import dedent

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

import starlode
from starlode.warehouse.results.grid import TOTAL, UNKNOWN, arrange, lay_out
from starlode.warehouse.results.numbers import number_format
from starlode.warehouse.results.result import Field, Result
from starlode.warehouse.results.terminal import table_lines
from tests.warehouse.results.examples import (
    CITY,
    COUNTRY,
    PIVOT,
    PIVOT_OF_TWO,
    POSITION,
    REPORT,
    REVENUE,
    ROLLED_UP,
    YEAR,
    selected,
)


def body(rows, fields):
    return list(table_lines(arrange(fields, rows)))[2:]


def test_a_report_shows_its_hierarchy_and_tells_totals_from_unknown_members():
    assert REPORT.to_text() == dedent("""\
        country    city        revenue  margin
        ─────────  ─────────  ────────  ──────
        France     Lyon       1,200.50   25.0%
                   Paris        -30.00
                   Total      1,170.50   12.5%

        (unknown)  (unknown)      5.00  100.0%
                   Total          5.00  100.0%
        ─────────  ─────────  ────────  ──────
        Total                 1,175.50   50.0%
        """)


def test_a_cross_tab_has_its_columns_in_their_given_order():
    assert PIVOT.to_text() == dedent("""\
                 ───────── revenue by year ──────────
        country      2023   2024  (unknown)     Total
        ───────  ────────  ─────  ─────────  ────────
        France             20.00                20.00
        Spain    1,000.00              3.00  1,003.00
        ───────  ────────  ─────  ─────────  ────────
        Total    1,000.00  20.00       3.00  1,023.00
        """)


def test_several_measures_nest_under_each_member():
    assert PIVOT_OF_TWO.to_text().splitlines()[1:3] == [
        "         ───── 2023 ─────  ──── 2024 ─────  ── (unknown) ──  ──── Total ─────",
        "country   revenue  margin  revenue  margin  revenue  margin   revenue  margin",
    ]


def test_the_rest_is_called_other_and_is_no_total():
    rows = [("Spain", 3, ""), (None, 2, "country, other"), (None, 5, "country")]
    assert body(rows, [COUNTRY, REVENUE, ROLLED_UP])[:2] == ["Spain          3", "Other          2"]
    named_other = [Field("a", "level"), Field("other", "level"), REVENUE, ROLLED_UP]
    assert body([(None, None, 5, "a, other")], named_other)[0].startswith("Total")


def test_a_partial_period_has_a_star_and_a_footnote(tmp_path):
    partial = Field("partial", "partial")
    footnote = "* Partial period, compared with the same days."
    rows = [(year, 5, year == 2099) for year in range(2000, 2100)]
    flat = Result.of(rows, [Field("year", "level"), REVENUE, partial])
    assert repr(flat).splitlines()[-4:-1] == ["2098         5", "2099*        5", footnote]
    assert flat.to_text("csv").endswith("2099,5,true\n")
    assert "*" not in Result.of(rows[:3], flat.fields).to_text()

    pivot = Result.of(
        [("a", 2024, 10, False, 1), ("b", 2024, 5, True, 1)], [COUNTRY, YEAR, REVENUE, partial, POSITION]
    )
    assert pivot.to_text().splitlines()[-3:] == ["a         10", "b          5*", footnote]
    assert pivot.to_text("csv") == "country,2024,partial\na,10,\nb,5,2024\n"
    assert pivot.to_pandas().to_dict("list") == {2024: [10, 5], "partial": ["", "2024"]}
    pivot.write(tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert (book.active["B4"].value, book.active["B4"].number_format, book["Notes"]["A1"].value) == (
        5,
        '#,##0"*"',
        footnote,
    )


def test_members_named_like_our_words_are_members():
    grid = arrange([COUNTRY, REVENUE, ROLLED_UP], [("Total", 1, ""), ("", 2, ""), (None, 3, "country")])
    assert [grid.is_total(row) for row in range(3)] == [False, False, True]
    assert "(blank)" in list(table_lines(grid))[3]


def test_ancestors_are_repeated_where_rows_are_not_grouped_by_them():
    rows = [("France", "Lyon", 9), ("France", "Nice", 8), ("Spain", "Vigo", 7), ("France", "Metz", 6)]
    assert [line.split()[0] for line in body(rows, [COUNTRY, CITY, REVENUE])] == [row[0] for row in rows]


def test_cells_of_a_cube_name_every_totalled_level():
    rows = [(None, None, 9, "country, city"), (None, "Lyon", 4, "country"), ("Spain", None, 5, "city")]
    lines = body(rows, [COUNTRY, CITY, REVENUE, ROLLED_UP])
    assert [line.split()[:2] for line in lines] == [["Total", "Total"], ["Total", "Lyon"], ["Spain", "Total"]]


def test_two_members_that_look_alike_keep_their_own_rows_in_a_cross_tab():
    grid = arrange([COUNTRY, YEAR, REVENUE, POSITION], [("Congo", 2024, 1, 1), ("Congo", 2024, 2, 1)])
    assert grid.rows == [["Congo", 1], ["Congo", 2]]


MEMBERS = st.sampled_from(["a", "b", "Total", UNKNOWN, TOTAL])


@given(st.dictionaries(st.tuples(MEMBERS, MEMBERS), st.integers(), min_size=1))
def test_every_cell_of_a_cross_tab_lands_under_its_members(values):
    def order(member):
        return type(member).__name__, str(member)

    tops = sorted({top for _, top in values}, key=order)
    cells = []
    for side, top in sorted(values, key=lambda pair: order(pair[0])):
        members = [None if member is UNKNOWN or member is TOTAL else member for member in (side, top)]
        totalled = ", ".join(name for name, member in (("country", side), ("year", top)) if member is TOTAL)
        cells.append((*members, values[side, top], totalled, tops.index(top) + 1))
    grid = arrange([COUNTRY, YEAR, REVENUE, ROLLED_UP, POSITION], cells)
    found = {
        (row[0], column.members[0]): value
        for row in grid.rows
        for column, value in zip(grid.columns[1:], row[1:], strict=True)
        if value is not None
    }
    assert found == values


def test_a_cross_tab_too_large_to_lay_out_is_refused():
    cells = [("a", year, 1, year) for year in range(20_000)]
    with pytest.raises(starlode.UsageError, match="JSON or Parquet"):
        arrange([COUNTRY, YEAR, REVENUE, POSITION], cells)


@pytest.mark.parametrize(
    ("stated", "values", "texts"),
    [
        (None, [1234567, -5], ["1,234,567", "-5"]),
        (None, [D("1234.50"), D("2.00")], ["1,234.50", "2.00"]),
        (None, [D("1234.5678"), D("2.0000")], ["1,234.57", "2.00"]),
        (None, [3.0, 4.0], ["3", "4"]),
        (None, [0.0123, 0.04567], ["0.0123", "0.0457"]),
        (None, [1000.5, 2000.0, 0.0004], ["1,000.5000", "2,000.0000", "0.0004"]),
        (None, [2.675, -1e-17, float("inf"), float("nan")], ["2.68", "0.00", "inf", "nan"]),
        (None, [1.5e-9], ["1.5e-09"]),
        (None, [10**30 + 1], ["1,000,000,000,000,000,000,000,000,000,001"]),
        ("percent", [0.1235, -0.00001], ["12.4%", "0.0%"]),
        ("integer", [D("2.5")], ["3"]),
        ("money", [5], ["5.00"]),
        ("$#,##0.00", [-1234.5], ["-$1,234.50"]),
        ("0.0 kg", [1234], ["1234.0 kg"]),
    ],
)
def test_numbers_follow_the_stated_format_or_their_column(stated, values, texts):
    assert list(map(number_format(stated, values), values)) == texts


def test_a_list_reads_as_its_items_and_shows_where_each_ends():
    assert body([(["Tent", "Mug, large"],)], [Field("items")]) == ['Tent, "Mug, large"']


@given(st.lists(st.text(st.sampled_from("a飲é́ \x1b\n\t\u202e\x9b"), max_size=60), min_size=1, max_size=5))
def test_any_text_lines_up_and_cannot_drive_the_terminal(texts):
    lines = list(table_lines(arrange([COUNTRY, REVENUE], [(text, 1) for text in texts]), width=50))
    assert len({cell_len(line) for line in lines[: len(texts) + 2]}) == 1
    assert cell_len(lines[0]) <= 50
    assert all(line.isprintable() for line in lines)


def test_a_long_table_keeps_both_ends_and_says_what_is_missing():
    lines = repr(selected("FROM range(1000)")).splitlines()
    assert [line.strip() for line in lines[21:24]] == ["19", "… 975 more rows", "995"]
    assert lines[-1] == "1,000 rows. Not shown: 975 rows."
    assert len(selected("FROM range(1000)").to_text().splitlines()) == 1002


def test_a_wide_table_goes_on_in_panels_that_repeat_its_levels():
    lines = list(table_lines(lay_out(PIVOT_OF_TWO), width=45))
    assert max(map(len, lines)) <= 45
    assert sum(line.startswith("Spain") for line in lines) == 2
    many = arrange([COUNTRY, YEAR, REVENUE, POSITION], [("a", year, 1, year) for year in range(2000, 2100)])
    *lines, last = table_lines(many, width=45)
    assert "2099" in lines[-3]
    assert last == "1 row. Not shown: 78 columns."


def test_a_result_without_rows_says_so():
    assert Result.of([], [COUNTRY, REVENUE]).to_text().endswith("(no rows)\n")


def test_markdown_has_one_heading_row_and_users_text_stays_text():
    heading, rule, *_, total = PIVOT_OF_TWO.to_text("markdown").splitlines()
    assert [cell.strip() for cell in heading.split("|")[1:4]] == [
        "country",
        "2023 / revenue",
        "2023 / margin",
    ]
    assert rule.endswith("-: |")
    assert total.startswith("| **Total** |")
    row = Result.of([("a|b <i>*x*</i> _y_ line_no",)], ["text"]).to_text("markdown").splitlines()[2]
    assert row == r"| a\|b \<i\>\*x\*\</i\> \_y\_ line_no |"


def test_a_notebook_gets_nested_headings_notes_and_escaped_text():
    assert '<th class="group" colspan="2">2023</th>' in PIVOT_OF_TWO._repr_mimebundle_()["text/html"]
    page = Result.of([("<script>",)], ["<b>"], ["<i>"])._repr_mimebundle_()["text/html"]
    assert all(f"&lt;{tag}&gt;" in page and f"<{tag}>" not in page for tag in ("script", "b", "i"))
