"""The cube operations, `describe` and completion, at the command line and in Python, on the demo shop."""

import csv
import os
import shlex
import shutil
import subprocess
import sys

import pytest

import starlode
from starlode.cli.main import main


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return starlode.demo(tmp_path_factory.mktemp("steps") / "shop")


@pytest.fixture(autouse=True)
def terminal(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.chdir(shop.project)


@pytest.fixture
def run(capsys):
    """Run a command line, and give what it prints on stdout and on stderr."""

    def run(line, code=0):
        with pytest.raises(SystemExit) as exit:
            main(shlex.split(line))
        output, notes = capsys.readouterr()
        assert exit.value.code == code, notes
        return output, notes.strip()

    return run


# Each step as a command and as a method, and the query that it leads to.
WALK = [
    ("drill-down date", lambda q: q.drill_down("date"), "revenue --by date.quarter"),
    (
        "drill-down date 2024-Q2",
        lambda q: q.drill_down("date", "2024-Q2"),
        "revenue --by date.month --where date.quarter=2024-Q2",
    ),
    ("roll-up date", lambda q: q.roll_up("date"), "revenue --by date.quarter --where date.quarter=2024-Q2"),
    (
        "pivot product.category",
        lambda q: q.pivot("product.category"),
        "revenue --by date.quarter --columns product.category --where date.quarter=2024-Q2",
    ),
    (
        "slice date.quarter 2025-Q1",
        lambda q: q.slice("date.quarter", "2025-Q1"),
        "revenue --columns product.category --where date.quarter=2025-Q1",
    ),
    ("pivot", lambda q: q.pivot(), "revenue --by product.category --where date.quarter=2025-Q1"),
    (
        "dice store.region=West,East",
        lambda q: q.dice("store.region=West,East"),
        "revenue --by product.category --where date.quarter=2025-Q1 --where store.region=West,East",
    ),
    (
        "drill-across stock",
        lambda q: q.drill_across("stock"),
        "revenue stock --by product.category --where date.quarter=2025-Q1 --where store.region=West,East",
    ),
]


def test_each_step_prints_its_query_and_gives_what_that_query_and_python_do(shop, run):
    run("query revenue --by date.year")
    query, outputs = shop.query("revenue", by="date.year"), []
    for command, method, equivalent in WALK:
        output, notes = run(command)
        query = method(query)
        assert notes == query.command == f"starlode query {equivalent}"
        assert output == query.to_text("csv")
        outputs.append(output)
    for (_, _, equivalent), output in reversed(list(zip(WALK, outputs, strict=True))[:-1]):
        assert run("back") == (output, f"starlode query {equivalent}")
    assert run("back")[1] == "starlode query revenue --by date.year"
    assert run("back", 2)[1] == "Error: There is no earlier query to go back to."
    assert [run(f"query {equivalent}")[0] for *_, equivalent in WALK] == outputs


@pytest.mark.parametrize(
    ("start", "step", "result"),
    [
        ("", "drill-down product", "--by product.category"),
        ("", "drill-down product Kitchen", "--by product.subcategory --where product.category=Kitchen"),
        ("--by date.year", "drill-down date.weeks", "--by date.year --by date.week"),
        ("--by date.year", "drill-down date.day", "--by date.day"),
        ("--by customer.city", "drill-down customer", "--by customer"),
        ("--by customer", "roll-up customer", "--by customer.city"),
        ("--columns date.year", "drill-down date", "--columns date.quarter"),
        ("--by product.category --top 2 --other", "roll-up product", ""),
        ("--by channel --by date.year --sort channel", "roll-up channel", "--by date.year"),
        ("--where date.year=2024", "drill-down date", "--by date.quarter --where date.year=2024"),
        ("--by customer.city", "slice city Newport", "--by customer.city --where customer.city=Newport"),
        ("--by customer.segment", "slice segment '(unknown)'", "--where 'customer.segment=(unknown)'"),
        ("--by date.year --by store.region", "pivot", "--by date.year --columns store.region"),
        ("--by date.year --columns store.region", "pivot store", "--by date.year --by store.region"),
    ],
)
def test_a_step_leads_where_an_analyst_expects(run, start, step, result):
    run(f"query units {start}")
    assert run(step)[1].splitlines()[0] == f"starlode query units {result}".strip()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("drill-down date", "There is no level below date.day."),
        ("drill-down prodcut", "Did you mean 'product'"),
        ("roll-up store", "It shows date.day, sales.channel."),
        ("slice customer.country Frence", "Did you mean 'France'"),
        ("drill-across stock", "The fact 'inventory' does not have the level sales.channel."),
        ("drill-through sales --measure units", "takes no fact"),
        ("drill-through sails", "Did you mean 'sales'"),
    ],
)
def test_a_step_that_fails_says_why_and_leaves_the_last_query(run, step, message):
    run("query units --by date.day --by channel --where date=2024-03-05")
    assert message in run(step, 2)[1]
    assert run("roll-up date")[1].endswith("units --by date.month --by sales.channel --where date=2024-03-05")


def test_each_terminal_has_its_own_last_query(run, monkeypatch):
    run("query units")
    monkeypatch.setenv("STARLODE_SESSION", "another")
    assert "no last query" in run("drill-down date", 2)[1]


def test_drill_through_rows_add_up_to_the_cell(run):
    output, _ = run("query units --by date.month --where @online --keep 'product: units > 1000'")
    cell = next(row["units"] for row in csv.DictReader(output.splitlines()) if row["date.month"] == "2024-03")
    for option, column in ("", "units"), ("--source", "quantity"):
        output, _ = run(f"drill-through --where date.month=2024-03 {option}")
        assert sum(int(row[column]) for row in csv.DictReader(output.splitlines())) == int(cell)


def test_drill_through_to_a_fact_needs_no_last_query(shop, run):
    output, _ = run("drill-through sales --where date=2024-03-05 --source")
    rows = list(csv.DictReader(output.splitlines()))
    assert [(len(rows),)] == shop.query("line_count", where="date=2024-03-05").rows()
    first = rows[0]
    line = (shop.project / first["file"]).read_text().splitlines()[int(first["row"]) - 1]
    assert line.startswith(f"{first['order_id']},{first['line_no']},")


def test_explain_shows_sql_that_names_the_table(run):
    output, _ = run("query revenue --by product.category --no-aggregates --explain")
    assert output.startswith("-- ")
    assert "FROM fact_sales AS sales" in output


def test_describe_lists_measures_levels_and_members(run):
    everything = run("describe")[0].splitlines()
    assert 'measure,stock,inventory,"sum(units), over time: last"' in everything
    assert 'dimension,product,"sales, inventory",category > subcategory > name' in everything
    assert (
        'level,customer.current_city,sales,""' in everything
        or "level,customer.current_city,sales," in everything
    )
    assert "customer" not in run("describe inventory")[0]
    assert run("describe margin")[0].splitlines()[1] == "measure,margin,sales,profit / revenue"
    assert run("describe category")[0].split() == [
        "product.category",
        "Garden",
        "Home",
        "Kitchen",
        "Outdoors",
    ]
    assert 'product.category,4,"Garden, Home, Kitchen"' in run("describe product")[0]
    assert "Did you mean 'category'" in run("describe catgory", 2)[1]


def test_describe_before_the_first_load_reads_the_model(shop, run, tmp_path):
    (tmp_path / "starlode.yaml").write_text((shop.project / "starlode.yaml").read_text())
    assert "fact,sales,sales,not loaded" in run(f"describe -C {tmp_path}")[0]
    assert "starlode load" in run(f"describe category -C {tmp_path}", 2)[1]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("query rev", ["revenue"]),
        ("query revenue --by customer.c", ["customer.country", "customer.city"]),
        ("query revenue --where store.reg", ["store.region="]),
        ("query revenue --where @", ["@online"]),
        ("query revenue --where customer.country=France,S", ["customer.country=France,Spain"]),
        ("slice product.category G", ["Garden"]),
        ("drill-down s", ["ship_date", "store"]),
        ("slice nothing G", []),
    ],
)
def test_the_shell_completes_measures_levels_and_members(typed, offered):
    words = f"starlode {typed}"
    asking = {"_STARLODE_COMPLETE": "complete_bash", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    command = [sys.executable, "-c", "from starlode.cli.main import main; main()"]
    found = subprocess.run(command, env=os.environ | asking, capture_output=True, text=True, check=True)
    assert set(offered) <= set(found.stdout.split()) if offered else not found.stdout.split()


def test_an_edit_to_the_model_that_is_not_loaded_is_pointed_out(shop, run, tmp_path):
    model = shutil.copytree(shop.project, tmp_path / "copy") / "starlode.yaml"
    query = f"query units -C {model.parent}"
    model.write_text(model.read_text() + "# only a comment\n")
    assert run(query)[1] == ""
    model.write_text(model.read_text().replace("revenue - cost", "revenue - 2 * cost"))
    assert "Run `starlode load`" in run(query)[1]
    assert run(f"{query} --snapshot 1")[1] == ""


def test_an_option_that_would_do_nothing_is_refused(run):
    assert "nothing for --output" in run("query units --explain --output x.csv", 2)[1]
    assert "A file has no" in run("mine profile --from x.csv --snapshot 1", 2)[1]
    assert "no snapshot 99" in run("mine profile --snapshot 99", 2)[1]


def test_running_out_of_memory_is_an_error_and_no_traceback(run, monkeypatch):
    monkeypatch.setattr("starlode.cli.output._print_rows", lambda *_: bytearray(2**62))
    assert "memory" in run("query units", 1)[1]
