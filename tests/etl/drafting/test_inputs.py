"""What `init` takes, what it writes, and what it refuses."""

import pytest

import starlode
from starlode.cli.main import main
from starlode.etl.drafting.databases import url_for_model
from tests.etl.drafting.projects import draft, write_csv

ROWS = [{"date": "2024-03-15", "amount": 5}]


def run(*words):
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    return stop.value.code


@pytest.mark.parametrize(
    ("files", "paths"),
    [
        ("sales_2023.csv sales_2024.csv", ["sales_*.csv"]),
        ("Jan-sales.csv Jun-sales.csv", ["*-sales.csv"]),
        ("2024-01.csv 2024-02.csv other.csv", ["[0-9]*.csv", "other.csv"]),
        ("s[1]_1.csv s[1]_2.csv", ["s[[]*.csv"]),
        ("sales_actual.csv sales_budget.csv", ["sales_actual.csv", "sales_budget.csv"]),
        ("in/a_1.csv in/a_2.csv README.txt", ["in/a_*.csv"]),
    ],
)
def test_a_series_of_exports_is_one_source_that_takes_in_the_next(tmp_path, files, paths):
    for name in files.split():
        write_csv(tmp_path / name, ROWS)
    assert [source.path for source in draft(tmp_path, tmp_path).model.sources.values()] == paths


def test_a_pattern_never_takes_in_a_file_that_was_not_named(tmp_path):
    files = [write_csv(tmp_path / f"{name}.csv", ROWS) for name in ("2023-12", "2024-01", "2024-02")]
    assert [source.path for source in draft(tmp_path, *files[1:]).model.sources.values()] == ["2024-0*.csv"]


def test_a_pattern_or_a_variable_is_kept_as_given(tmp_path, monkeypatch):
    for name in ("north", "south"):
        write_csv(tmp_path / f"sales_{name}.csv", ROWS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EXPORTS", str(tmp_path))
    assert draft(tmp_path / "a", "sales_*.csv").model.sources["sales"].path == "../sales_*.csv"
    assert draft(tmp_path / "b", "${EXPORTS}/*.csv").model.sources["sales"].path == "${EXPORTS}/*.csv"


@pytest.mark.parametrize(
    ("url", "written"),
    [
        ("postgresql://ann@db/shop", "postgresql://ann@db/shop"),
        ("postgresql://ann:${PW}@db:5432/shop", "postgresql://ann:${PW}@db:5432/shop"),
        ("postgresql://ann:s3cret@db/shop", "${SHOP_URL}"),
        ("postgresql://ann:s3/cret@db/shop", "${SHOP_URL}"),
        ("postgresql://ann:s3@cr/et@db", "${SOURCE_URL}"),
        ("postgresql://db/shop?password=s3cret", "${SOURCE_URL}"),
        ("mysql://ann:from-the-shell@db/shop", "${CRM}"),
    ],
)
def test_a_url_that_may_hold_a_secret_is_replaced_by_a_variable(monkeypatch, url, written):
    monkeypatch.setenv("CRM", "mysql://ann:from-the-shell@db/shop")
    assert url_for_model(url, str)[0] == written


def test_a_model_is_never_overwritten(tmp_path, capsys):
    file = write_csv(tmp_path / "sales.csv", ROWS)
    (tmp_path / "starlode.yaml").write_text("mine")
    assert run("init", file, "-C", tmp_path) == 2
    assert "There is already a model" in capsys.readouterr().err
    assert run("init", file, "-C", tmp_path, "--dry-run") == 0
    assert "amount: sum(amount)" in capsys.readouterr().out
    assert (tmp_path / "starlode.yaml").read_text() == "mine"


def test_an_ambiguous_date_is_drafted_but_not_guessed(tmp_path):
    drafted = draft(tmp_path, write_csv(tmp_path / "sales.csv", [{"date": "01/02/2024", "amount": 5}]))
    assert "date" in drafted.model.dimensions
    assert "`date_format: dd/mm/yyyy`" in drafted.comments
    with pytest.raises(starlode.DataError, match="date_format"):
        drafted.warehouse.load()


def test_settings_are_used_and_written(tmp_path, capsys):
    file = write_csv(
        tmp_path / "s.csv", [{"date": "01/02/2024", "lot": 7, "amount": "x"}, ROWS[0] | {"lot": 8}]
    )
    settings = ["--set", "date_format=mm/dd/yyyy", "--set", "types.lot=text", "--set", "nulls=x"]
    assert run("init", file, "-C", tmp_path, *settings) == 0
    assert "fact s: amount, row_count" in capsys.readouterr().err
    warehouse = starlode.open(tmp_path)
    warehouse.load()
    assert warehouse.sql("select date_month, amount from s where lot = '7'").rows() == [("2024-01", None)]


def test_ragged_rows_are_named_and_not_waved_through(tmp_path):
    (tmp_path / "sales.csv").write_text("city,amount\nLyon,1\nParis, TX,2\nNice,3\nMetz,4\n")
    drafted = draft(tmp_path, tmp_path / "sales.csv")
    assert "1 row cannot be read, the first being row 3 of sales.csv" in drafted.comments
    assert drafted.model.sources["sales"].max_rejects == "0"


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["sale.csv"], 1, "Did you mean 'sales.csv'"),
        (["header.csv"], 1, "header has no rows to draft from"),
        (["sales.csv", "--only", "sale"], 2, "There is no table 'sale'"),
        (["sales.csv", "--set", "dateformat=x"], 2, "Did you mean 'date_format'"),
        (["sales.csv", "--set", "header_row=x"], 2, "header_row cannot be 'x'"),
        (["sales.csv", "--set", "decimal"], 2, "KEY=VALUE"),
        (["sales.csv", "--set", "encoding=klingon"], 2, "klingon"),
        (["sales.csv", "--set", "delimiter=abc"], 2, "delimiter"),
        (["sqlite:///none.db"], 1, "There is no SQLite file"),
        (["sales.csv", "-C", "sales.csv"], 1, "Cannot write"),
    ],
)
def test_a_wrong_call_is_explained_and_writes_nothing(tmp_path, monkeypatch, capsys, words, code, message):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "sales.csv", ROWS)
    (tmp_path / "header.csv").write_text("a,b\n")
    assert run("init", *words) == code
    assert message in capsys.readouterr().err
    assert not (tmp_path / "starlode.yaml").exists()
