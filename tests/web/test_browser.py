"""The explorer in Chromium, served by the real command."""

import csv
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from starlode.cli.main import main
from tests.waiting import PATIENCE

pytestmark = pytest.mark.server

QUIET = (
    "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium on the PATH")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", *QUIET.split()])


@contextmanager
def exploring(browser, warehouse):
    """A page that must run no dialog, log no error and fetch nothing from elsewhere."""
    command = [Path(sys.executable).with_name("starlode"), "explore", "--port", "0", "-C", warehouse.project]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, browser.new_page() as page:
        try:
            url, faults = server.stdout.readline().strip(), []
            site = url.partition("?")[0]
            page.set_default_timeout(PATIENCE * 1000)
            page.on("dialog", faults.append)
            page.on("pageerror", faults.append)
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("request", lambda sent: sent.url.startswith((site, "data:")) or faults.append(sent.url))
            page.goto(url)
            yield page, site
            assert not faults
            server.send_signal(signal.SIGINT)
            assert server.wait(PATIENCE) == 0
        finally:
            server.kill()


def click(page, name, role="link"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).first.click()


def numbers(page):
    return [Decimal(text.replace(",", "")) for text in page.locator("td.number").all_inner_texts() if text]


def test_the_six_operations_give_the_numbers_of_the_command_line(
    browser, shop, capsys, monkeypatch, tmp_path
):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))

    def shows(line):
        expect(page.get_by_label("Command")).to_have_text(f"starlode query {line}")
        with pytest.raises(SystemExit):
            main(["query", *shlex.split(line), "-C", str(shop.project)])
        header, *rows = csv.reader(capsys.readouterr().out.splitlines())
        places = [place for place, name in enumerate(header) if "." not in name and name != "rolled_up"]
        assert numbers(page) == [Decimal(row[place]) for row in rows for place in places if row[place]] != []

    with exploring(browser, shop) as (page, _):
        shows("revenue --by date.year --totals")
        assert "token" not in page.url
        assert page.locator("figure img").evaluate("image => image.naturalWidth") > 0

        click(page, "2024")
        shows("revenue --by date.quarter --where date.year=2024 --totals")
        click(page, "date.year")
        shows("revenue --by date.year --totals")
        page.go_back()
        shows("revenue --by date.quarter --where date.year=2024 --totals")
        page.go_forward()

        page.get_by_text("product", exact=True).click()
        click(page, "product.category in columns")
        click(page, "Swap rows and columns")
        shows("revenue --by product.category --columns date.year --totals")

        click(page, "Filter product.category")
        page.get_by_label("Garden").check()
        page.get_by_label("Search members").fill("kit")
        expect(page.get_by_role("status")).to_have_text("1 member")
        page.get_by_label("Kitchen").check()
        click(page, "Apply", "button")
        dice = "--columns date.year --where product.category=Garden,Kitchen"
        shows(f"revenue --by product.category {dice} --totals")

        click(page, "Remove product.category")
        click(page, "product.colour in rows")
        click(page, "Add stock")
        shows(f"revenue stock --by product.colour {dice} --totals")

        click(page, "Remove product.colour")
        click(page, "product in rows")
        click(page, "Apron")
        shows(f"revenue stock {dice} --where product.product_id=P141 --totals")

        cell = numbers(page)[1]
        click(page, f"{cell:,}")
        assert sum(map(int, page.locator("td:last-child").all_inner_texts())) == cell


def test_the_keyboard_drills_down(browser, shop):
    with exploring(browser, shop) as (page, _):
        for key in ("Tab", "Enter"):
            page.keyboard.press(key)
        while page.evaluate("document.activeElement.closest('tbody')") is None:
            page.keyboard.press("Tab")
        for key in ("ArrowRight", "ArrowDown", "ArrowLeft"):
            page.keyboard.press(key)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.get_by_label("Command")).to_contain_text("--by date.quarter --where date.year=2024")


def test_markup_stays_text_and_a_large_level_is_paged_and_searched(browser, awkward):
    markup = "<script>alert(1)</script>"
    with exploring(browser, awkward) as (page, site):
        page.goto(f"{site}?measures=amount&by=sales.name")
        click(page, markup)
        expect(page.get_by_role("group", name="Filters")).to_contain_text(f"sales.name={markup}")

        page.goto(f"{site}?measures=amount&by=sales.code")
        click(page, "Last")
        assert numbers(page) == list(range(99_900, 100_000))
        click(page, "Filter sales.code")
        expect(page.get_by_role("status")).to_have_text("The first 100 of 100,000 members")
        page.get_by_label("Search members").fill("n07654")
        page.get_by_label("N076543").check()
        click(page, "Apply", "button")
        assert numbers(page) == [76_543]
