"""Choosing an engine, and what a user is told where Spark cannot be had."""

import os
import socket
import socketserver
import subprocess
import sys
import threading

import pytest

import starlode
from starlode.warehouse.model.engine import spark_address
from tests.cube.projects import load

MODEL = """
sources: {lines: lines.csv}
facts:
  sales:
    source: lines
    attributes: [code]
    measures: {revenue: sum(amount)}
"""


@pytest.fixture
def shop(tmp_path):
    return load(tmp_path, MODEL, lines="code,amount\na1,2\nb2,3\n").project


def query(shop, *options, before="", **environment):
    program = f"import sys\n{before}\nfrom starlode.__main__ import run\nrun()"
    command = [sys.executable, "-c", program, "query", "revenue", "-C", shop, *options]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("asked", "in_model", "address"),
    [
        (None, "duckdb", None),
        ("Spark", "duckdb", "spark"),
        (None, "${MASTER}", "spark://a:1"),
        ("spark", "${MASTER}", "spark://a:1"),
        ("local[3]", "${MASTER}", "local[3]"),
        ("duckdb", "${NOT_SET}", None),
    ],
)
def test_the_option_wins_but_spark_alone_means_the_models(asked, in_model, address, monkeypatch):
    monkeypatch.setenv("MASTER", "spark://a:1")
    assert spark_address(asked, in_model) == address


@pytest.mark.parametrize(
    ("engine", "message"), [("sprak", "no engine 'sprak'"), ("sc://127.0.0.1/;token=abc", "holds a token")]
)
def test_a_wrong_engine_in_the_model_is_named_with_its_line(tmp_path, engine, message):
    with pytest.raises(starlode.ModelError, match=f"starlode.yaml:8: .*{message}"):
        load(tmp_path, f"{MODEL}engine: {engine}\n", lines="code,amount\na,1\n")


def test_without_pyspark_the_extra_is_named(shop):
    done = query(shop, "--engine", "spark", before="sys.modules['pyspark'] = None")
    assert (done.returncode, done.stdout) == (1, "")
    assert "`spark` extra" in done.stderr


def test_without_java_the_error_says_what_to_install(spark, shop, tmp_path):
    done = query(shop, "--engine", "spark", JAVA_HOME=str(tmp_path))
    assert done.returncode == 1
    assert "Install Java 17" in done.stderr


@pytest.mark.parametrize("url", ["spark://127.0.0.1:{}", "sc://127.0.0.1:{}/;token=secret"])
def test_a_master_that_does_not_answer_is_named_without_its_token(spark, shop, url):
    with socket.socket() as deaf:  # bound, so that the port is ours, but not listening
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(starlode.EngineError, match=r"does not answer at \w+://127.0.0.1:\d+: ") as error:
            starlode.open(shop, engine=url.format(deaf.getsockname()[1])).query("revenue").rows()
    assert "secret" not in str(error.value)


def test_a_connect_server_that_hangs_up_is_soon_given_up_on(spark, shop):
    no_waiting = "import time\ntime.sleep = lambda seconds: seconds < 10 or sys.exit('a long wait')"
    with socketserver.TCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            done = query(shop, "--engine", f"sc://127.0.0.1:{server.server_address[1]}", before=no_waiting)
        finally:
            server.shutdown()
    assert done.returncode == 1
    assert "The Spark Connect server has stopped answering." in done.stderr


def test_the_command_prints_rows_and_leaves_nothing_behind(spark, shop):
    before = set(shop.iterdir())
    done = query(shop, "--by", "sales.code", "--engine", "spark")
    assert (done.returncode, done.stdout) == (0, "sales.code,revenue\na1,2\nb2,3\n")
    assert "Exception" not in done.stderr
    assert set(shop.iterdir()) == before


def test_a_condition_that_spark_would_read_otherwise_is_refused_by_name(spark, shop):
    asked = starlode.open(shop, engine=spark).query("revenue", where="regexp_matches(sales.code, '^a')")
    with pytest.raises(starlode.UsageError, match=r"Spark cannot compute REGEXP_MATCHES\(.*code.*'\^a'\)"):
        asked.rows()
