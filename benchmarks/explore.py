"""A drill in the explorer against the same query from Python."""

import html
import os
import re
import threading
import time
from http.cookiejar import CookieJar
from statistics import median
from urllib.parse import parse_qs, urlsplit
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import starlode
from benchmarks.measure import peak_mb, table, verdict
from benchmarks.tpch.prepare import project
from starlode.warehouse.results.cells import column_texts
from starlode.warehouse.results.grid import lay_out
from starlode.web.app import Explorer

# Each page, whose first member is clicked. There are more than the explorer keeps answers for.
STARTS = {
    "year to quarters": "measures=revenue&by=date.year",
    "month to days": "measures=revenue&measures=profit&by=date.month",
    "region to nations, by year": "measures=revenue&by=customer.region&columns=date.year",
    "manufacturer to categories, by month": "measures=revenue&by=part.manufacturer&columns=date.month",
    "category to brands, by nation": "measures=revenue&by=part.category&columns=supplier.nation",
    "city to customers": "measures=revenue&measures=profit&by=customer.city",
    "segment to customers": "measures=revenue&by=customer.segment",
}
TARGET_MS = 50
ROUNDS = 5


def prepare(quick: bool) -> None:
    project(quick)


def figures(quick: bool) -> str:
    warehouse = starlode.open(project(quick))
    explorer = Explorer(warehouse, 0)
    threading.Thread(target=explorer.run, daemon=True).start()
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
    site = explorer.url.partition("/?")[0]

    def get(address: str) -> tuple[str, str]:
        with browser.open(address) as response:
            return response.url, response.read().decode()

    get(explorer.url)
    drills, queries = {}, {}
    for name, start in STARTS.items():
        body = get(f"{site}/?{start}&totals=1")[1].partition("<tbody>")[2]
        drills[name] = site + html.unescape(
            re.findall(r'href="(/drill[^"]*)"', body.partition("</tr>")[0])[-1]
        )
        address, page = get(drills[name])
        given = parse_qs(urlsplit(address).query)
        queries[name] = given.pop("measures"), given | {"totals": True}
        grid = lay_out(warehouse.query(*queries[name][0], **queries[name][1]).result())
        shown = re.findall(r"[^>]+(?=(?:</a>)?</td>)", page.partition("<tbody>")[2].partition("</tr>")[0])
        assert shown == [texts[0] for texts in column_texts(grid) if texts[0]][: len(shown)] and shown, name

    times = {name: {"query": [], "drill": [], "chart": []} for name in STARTS}
    rows = {}
    for number in range(-2, ROUNDS):  # the first two let the engine hold its tables
        warehouse.cube().engine.settle()
        for name, (measures, given) in queries.items():
            start = time.perf_counter()
            rows[name] = len(warehouse.query(*measures, **given).to_arrow())
            asked = time.perf_counter()
            address, _ = get(drills[name])
            drilled = time.perf_counter()
            if number >= 0:
                times[name]["query"].append(asked - start)
                times[name]["drill"].append(drilled - asked)
            if number in (-1, 0):
                get(address.replace("/?", "/chart.svg?"))
                times[name]["chart"] = [time.perf_counter() - drilled]

    report = []
    for name, own in times.items():
        query, drill, chart = (round(1000 * median(seconds)) for seconds in own.values())
        met = verdict(drill - query <= TARGET_MS)
        report.append((name, f"{rows[name]:,}", query, drill, drill - query, met, chart))
    header = ("drill", "cells", "query, ms", "table, ms", "more, ms", "target", "chart, ms")
    return f"{table(header, report)}\n\nThe process peaked at {peak_mb(os.getpid()):,.0f} MB."
