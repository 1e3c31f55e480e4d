"""A filter that hides the latest row of a fact's key."""

import pytest

HEADER = "id,status,amount,at"
FILTERS = {
    "clean": "lines: {path: in/*.csv, clean: {where: status <> 'cancelled'}}"
    "\n  final: {sql: select * from lines}",
    "sql": "lines: {path: in/*.csv}\n  final:\n    sql: select * from lines where status <> 'cancelled'",
}


def model(project, sources=FILTERS["sql"], fact="key: id"):
    project.model(
        f"sources:\n  {sources}\nfacts:\n  sales:\n    source: final\n    {fact}\n"
        "    measures: {amount: sum(amount)}\n"
    )
    project.write("in/1.csv", HEADER, "1,open,10,1", "2,open,20,1", "3,cancelled,30,1")


def amounts(project):
    return project.value("SELECT list_sort(list(amount)) FROM fact_sales")


@pytest.mark.parametrize("together", [True, False], ids=["one load", "two loads"])
@pytest.mark.parametrize("kind", FILTERS)
def test_a_cancellation_in_a_new_file_stops_the_load_until_the_model_says_what_it_means(
    project, kind, together
):
    model(project, FILTERS[kind])
    if not together:
        project.load()
    project.write("in/2.csv", HEADER, "2,cancelled,20,2")
    assert "id '2': in/2.csv row 2 is left out, and in/1.csv row 3 is not" in project.refused()
    project.edit("key: id", "key: [id, status]")
    assert project.load(dry_run=True).facts[0].rows == 2
    project.edit("key: [id, status]", "key: id")
    project.edit("path: in/*.csv", "path: in/*.csv, key: id")
    project.load()
    assert amounts(project) == [10]


def test_a_row_may_replace_one_that_was_left_out_or_be_left_out_twice(project):
    model(project)
    project.load()
    project.write("in/2.csv", HEADER, "3,open,31,2", "4,cancelled,40,2", "1,open,11,2")
    project.load()
    project.write("in/3.csv", HEADER, "4,cancelled,41,3")
    project.load()
    assert amounts(project) == [11, 20, 31]


def test_latest_by_decides_which_row_is_the_later(project):
    model(project, fact="key: id\n    latest_by: at")
    project.load()
    project.write("in/2.csv", HEADER, "1,cancelled,10,0")
    project.load()
    project.write("in/3.csv", HEADER, "3,open,30,0")
    assert "in/1.csv row 4 is left out" in project.refused()


def test_rows_of_one_file_are_of_different_kinds_unless_the_model_orders_them(project):
    model(project)
    project.write("in/1.csv", HEADER, "1,open,10,1", "1,cancelled,10,2")
    project.load()
    project.edit("key: id", "key: id\n    pick: last")
    assert "in/1.csv row 3 is left out" in project.refused()


def test_a_key_is_followed_through_the_query(project):
    model(project, FILTERS["sql"].replace("select *", "select id as number, amount"), "key: number")
    project.load()
    project.write("in/2.csv", HEADER, "2,cancelled,20,2")
    assert "id '2'" in project.refused()


def test_a_computed_key_is_not_taken_for_the_column_whose_name_it_has(project):
    model(project, FILTERS["sql"].replace("select *", "select status || id as id, amount"))
    project.load()
    project.write("in/1.csv", HEADER, "1,web,5,2")
    project.load()
    assert amounts(project) == [5, 10, 20]


OPEN = "select * from lines where status <> 'cancelled'"


def whole(project, query, fact="key: id"):
    model(project, f"lines: {{path: in/*.csv}}\n  final:\n    sql: {query}", fact)


@pytest.mark.parametrize("together", [True, False], ids=["one load", "two loads"])
@pytest.mark.parametrize(
    "query",
    [
        f"{OPEN} order by id",
        f"with live as ({OPEN}) select * from live",
        "select * from lines where status = 'open' union all select * from lines where status = 'paid'",
        f"with a as (select id as n, amount from ({OPEN})) select n as id, amount from a",
    ],
    ids=["order by", "with", "union", "aliases"],
)
def test_a_query_that_is_run_whole_may_not_hide_a_cancellation(project, query, together):
    whole(project, query)
    if not together:
        project.load()
    project.write("in/2.csv", HEADER, "2,cancelled,20,2", "3,open,31,2")
    assert "id '2': its latest row in lines is left out" in project.refused()
    project.edit("path: in/*.csv", "path: in/*.csv, key: id")
    project.load()
    assert amounts(project) == [10, 31]


@pytest.mark.parametrize(
    ("query", "fact", "expected"),
    [
        (f"select id, sum(amount) as amount from ({OPEN}) group by id", "key: id", [10, 20]),
        (f"{OPEN} order by id", "key: [id, status]", [10, 20]),
        (f"{OPEN} order by id", "key: id\n    latest_by: at", [10, 20]),
        (f"select status || id as id, amount from ({OPEN}) order by 1", "key: id", [10, 20]),
        (
            'with lines as (from lines qualify row_number() over (partition by id order by "at") = 1) '
            + OPEN,
            "key: id",
            [10],
        ),
    ],
    ids=["grouped", "a wider key", "an older row", "a computed key", "settled in the query"],
)
def test_a_query_that_is_run_whole_loads_where_no_row_is_outdated(project, query, fact, expected):
    whole(project, query, fact)
    project.load()
    project.write("in/2.csv", HEADER, "2,cancelled,20,0")
    project.load()
    assert amounts(project) == expected
