import csv
import shlex
from decimal import Decimal

import pytest

import starlode
from starlode.cli.demo import NEXT_COMMANDS
from starlode.cli.main import main
from starlode.shop.exports import write_shop


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return starlode.demo(tmp_path_factory.mktemp("demo") / "shop")


def run(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    output, errors = capsys.readouterr()
    assert not stop.value.code, errors
    return output


def test_the_exports_are_the_same_every_time_and_say_that_they_are_generated(shop, tmp_path):
    write_shop(tmp_path)
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert path.read_bytes() == (shop.project / path.relative_to(tmp_path)).read_bytes()
    assert "generated" in (tmp_path / "README.txt").read_text()


def test_the_warehouse_adds_up_to_the_exports(shop):
    lines = [
        line
        for path in shop.project.glob("exports/*")
        for line in csv.DictReader(path.read_text().splitlines())
    ]
    revenue = sum(int(line["quantity"]) * Decimal(line["price"]) for line in lines)
    assert shop.sql("SELECT count(*), sum(revenue) FROM sales").rows() == [(len(lines), revenue)]


def test_the_shop_has_seasons_growth_stock_and_customers_who_move(shop):
    def revenue_by(level, where="true"):
        return dict(shop.sql(f"SELECT {level}, sum(revenue) FROM sales WHERE {where} GROUP BY 1").rows())

    years, camping = (
        revenue_by("date_year"),
        revenue_by("date_month_of_year", "product_subcategory = 'Camping'"),
    )
    assert years[2023] < years[2024] < years[2025]
    assert camping[7] > 3 * camping[1]
    assert revenue_by("customer_city != customer_current_city")[True] > 0
    assert shop.sql("SELECT count(DISTINCT date_month) FROM inventory").rows() == [(36,)]


def test_the_command_prints_what_its_own_command_lines_do_and_each_suggestion_runs(shop, capsys, monkeypatch):
    shown = run(capsys, "demo", shop.project)
    assert shop.store.ids() == [1]
    monkeypatch.chdir(shop.project)
    echoed = [line.removeprefix("$ ") for line in shown.splitlines() if line.startswith("$ ")]
    assert len(echoed) == 2
    for command in echoed:
        assert run(capsys, *shlex.split(command)[1:], "--format", "table") in shown
    for command in NEXT_COMMANDS:
        assert command in shown
        assert len(run(capsys, *shlex.split(command)[1:]).splitlines()) > 2


def test_a_folder_with_anything_else_in_it_is_left_alone(tmp_path):
    (tmp_path / "starlode.yaml").write_text("mine")
    for place in (tmp_path, tmp_path / "starlode.yaml"):
        with pytest.raises(starlode.UsageError, match="in use"):
            starlode.demo(place)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
