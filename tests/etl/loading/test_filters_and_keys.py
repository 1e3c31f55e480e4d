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
    assert "number '2'" in project.refused()


def test_a_computed_key_is_not_taken_for_the_column_whose_name_it_has(project):
    model(project, FILTERS["sql"].replace("select *", "select status || id as id, amount"))
    project.load()
    project.write("in/1.csv", HEADER, "1,web,5,2")
    project.load()
    assert amounts(project) == [5, 10, 20]


OPEN = "select * from lines where status <> 'cancelled'"


def whole(project, query, fact="key: id"):
    model(project, f"lines: {{path: in/*.csv}}\n  final:\n    sql: {query}", fact)


HIDING = {
    "order by": f"{OPEN} order by id",
    "union": "select * from lines where status = 'open' union all select * from lines where status = 'paid'",
    "aliases": f"with a(n) as (select id as m, amount from ({OPEN})) select n as k, k as id, amount from a",
    "grouped": "select id, sum(amount) as amount from lines group by id, status having status <> 'cancelled'",
    "grain": f"select id, amount from ({OPEN}), unnest([1]) as t(copy)\n    changes_grain: true",
    "subquery": f"{OPEN} and amount <= (select max(amount) from lines)",
    "chain": f"select * from sorted order by 1\n  sorted:\n    sql: {OPEN} order by id",
    "filtered after": "from sorted where status <> 'cancelled'\n  sorted: {sql: from lines order by id}",
    "cleaned after": "from lines order by id\n    clean: {where: status <> 'cancelled'}",
}


@pytest.mark.parametrize("kind", HIDING)
def test_a_query_that_is_run_whole_may_not_hide_a_cancellation(project, kind):
    whole(project, HIDING[kind])
    project.write("in/2.csv", HEADER, "2,cancelled,20,2", "3,open,31,2")
    assert "id '2': its latest row in lines is left out" in project.refused()


def test_a_later_cancellation_stops_such_a_query_until_its_source_has_the_key(project):
    whole(project, HIDING["chain"])
    project.load()
    project.write("in/2.csv", HEADER, "2,cancelled,20,2", "3,open,31,2")
    assert "id '2': its latest row in lines is left out" in project.refused()
    project.edit("path: in/*.csv", "path: in/*.csv, key: id")
    project.load()
    assert amounts(project) == [10, 31]


@pytest.mark.parametrize(
    ("query", "fact", "expected"),
    [
        (f"select id, sum(amount) as amount from ({OPEN}) group by id", "", [10, 20]),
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
    ids=["grouped without a key", "a wider key", "an older row", "a computed key", "settled in the query"],
)
def test_a_query_that_is_run_whole_loads_where_no_row_is_outdated(project, query, fact, expected):
    whole(project, query, fact)
    project.write("in/2.csv", HEADER, "2,cancelled,20,0")
    project.load()
    assert amounts(project) == expected


def test_grouped_rows_are_outdated_only_by_rows_that_are_the_same_part_of_the_group(project):
    whole(project, f"select id, sum(amount) as amount from ({OPEN}) group by id")
    header = "id,line,status,amount"
    project.write("in/1.csv", header, "1,1,open,10", "1,2,open,20")
    project.write("in/2.csv", header, "1,3,cancelled,30")
    project.load()
    project.write("in/3.csv", header, "1,1,cancelled,0", "1,2,cancelled,0")
    assert "remove the fact's `key`" in project.refused()


@pytest.mark.parametrize(
    "sources",
    [
        f"lines: in/*.csv\n  final:\n    sql: {OPEN} order by 1\n    lookup: {{orders: id}}",
        "final: {path: in/*.csv, lookup: {orders: id}, clean: {where: status <> 'cancelled'}}",
    ],
    ids=["after a query", "after cleaning"],
)
def test_a_key_may_come_from_a_lookup(project, sources):
    model(project, f"orders: orders.csv\n  {sources}", "key: number")
    project.write("orders.csv", "id,number", "1,A", "2,B", "3,C", "4,D", "5,B")
    project.load()
    project.write("in/2.csv", HEADER, "4,cancelled,40,2", "5,cancelled,20,3")
    assert "1 key of sales, so an earlier one would still count:\n    number 'B'" in project.refused()


def test_a_key_may_come_from_a_join(project):
    query = "select number, amount from lines join orders using (id) where status <> 'cancelled'"
    whole(project, f"{query}\n  orders: orders.csv", "key: number")
    project.write("orders.csv", "id,number", "1,A", "2,B", "3,C")
    project.write("in/2.csv", HEADER, "2,cancelled,0,2")
    assert "number 'B'" in project.refused()


def test_a_join_that_drops_rows_is_a_filter_on_the_joined_source_too(project):
    query = f"select id, n, amount from items join ({OPEN}) using (id)\n    changes_grain: true"
    whole(project, f"{query}\n  items: items.csv", "key: [id, n]")
    project.write("items.csv", "id,n", "1,1", "2,1", "2,2")
    project.write("in/2.csv", HEADER, "2,cancelled,20,2")
    assert "latest row of 2 keys" in project.refused()


def test_a_row_of_one_source_is_outdated_by_that_of_another_in_a_union(project):
    closed = "select number, total from closed where reason <> 'cancelled'"
    query = f"select id, amount from ({OPEN}) union all {closed}\n  closed: {{path: closed.csv, key: number}}"
    whole(project, query)
    project.write("closed.csv", "number,reason,total", "7,paid,70", "2,cancelled,20")
    assert "id '2': its latest row in lines or closed is left out" in project.refused()
    project.edit("id, amount", "id, amount, 'web' as system")
    project.edit("number, total", "number, total, 'shop'")
    project.edit("key: id", "key: [system, id]")
    project.load()
    assert amounts(project) == [10, 20, 70]
