"""Timing the jobs through each interface, on one project."""

import json
import os
import secrets
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import partial
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import psycopg

import starlode
from benchmarks.commands import jobs
from benchmarks.measure import ROOT, STARLODE, Run, best_of, listening, peak_mb, run_process

Timed = tuple[dict[str, float], float]  # each job's seconds, and the peak memory of the one process


def command(project: Path, words: str) -> Run:
    environment = os.environ | {"XDG_STATE_HOME": str(project / "state"), "STARLODE_SESSION": "benchmark"}
    return run_process(
        [STARLODE, *shlex.split(words)], cwd=project, env=environment, stderr=subprocess.STDOUT
    )


def python(project: Path) -> Timed:
    run = run_process([sys.executable, "-m", __name__, project], cwd=ROOT)
    return json.loads(run.output), run.peak_mb


def server(project: Path) -> Timed:
    password = secrets.token_hex()
    with (
        listening(project, ["serve"], STARLODE_PASSWORD=password) as (url, pid),
        psycopg.connect(url, password=password, autocommit=True) as connection,
    ):
        seconds = _second_round(
            {name: lambda sql=sql: connection.execute(sql).fetchall() for name, sql in jobs.SERVER.items()}
        )
        return seconds, peak_mb(pid)


def page(project: Path) -> Timed:
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))

    def get(address: str) -> None:
        with browser.open(address) as response:
            response.read()

    with listening(project, ["explore", "--no-browser"]) as (url, pid):
        get(url)
        site = url.partition("/?")[0]
        return _second_round({name: partial(get, site + path) for name, path in jobs.PAGE.items()}), peak_mb(
            pid
        )


def _second_round(calls: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """The first round pays for imports."""
    for call in calls.values():
        call()
    return {name: best_of(1, call)[0] for name, call in calls.items()}


if __name__ == "__main__":
    warehouse = starlode.open(sys.argv[1])
    print(json.dumps(_second_round({name: partial(job, warehouse) for name, job in jobs.PYTHON.items()})))
