"""Who gets in, what they can reach, and how much they can take."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
import trustme

from starlode.server import listener, login
from starlode.server.login import Tls
from starlode.server.users import Users
from starlode.warehouse.errors import UsageError
from tests.server.raw import Raw, message, query
from tests.server.shop import PASSWORD, SECRET, address, serving
from tests.server.test_protocol import ENDLESS
from tests.waiting import PATIENCE, until

STARLODE = Path(sys.executable).with_name("starlode")
HALF_A_QUERY = message(b"Q", b"SELECT 1\0")[:7]
ENDLESS_ROWS = query("SELECT * FROM generate_series(1, 100000000000)")


def refusal(server, **options):
    with pytest.raises(psycopg.OperationalError) as raised:
        psycopg.connect(**address(server, **options))
    return str(raised.value)


@pytest.fixture
def certificate(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "own.pem")
    return Tls(tmp_path / "own.pem"), tmp_path / "ca.pem"


def test_no_statement_writes_or_reads_what_is_not_public(shop, client):
    manifest, folder = shop.snapshot().manifest, shop.snapshot().folder
    fact, source = (folder / manifest.tables[name].files[0].path for name in ("fact_sales", "source/lines"))
    aggregate = next(name for name in manifest.tables if name.startswith("agg_"))
    before = fact.read_bytes()
    statements = [
        *("DROP VIEW sales", "CREATE TABLE t (x int)", "DELETE FROM fact_sales", "SELECT 1 INTO t"),
        *("ATTACH ':memory:'", "INSTALL httpfs", "PRAGMA version", "SET enable_external_access = true"),
        f"COPY (SELECT 1) TO '{fact}'",
        f"WITH x AS (COPY (SELECT 1) TO '{fact}') SELECT 1",
        f"EXPLAIN COPY (SELECT 1) TO '{fact}'",
        "WITH x AS (DELETE FROM fact_sales RETURNING *) SELECT * FROM x",
        *(
            f"SELECT * FROM {form}"
            for path in (fact, source)
            for form in (f"'{path}'", f'"{path}"', f"read_parquet('{path}')")
        ),
        f'SELECT * FROM (WITH "{fact}" AS (SELECT 1) SELECT 1) AS a, "{fact}"',
        f"SELECT * FROM read_text('{Users(shop.project).path}')",
        f"SELECT pg_read_file('{source}')",
        *(
            f"SELECT * FROM {name}"
            for name in ('"source/lines"', aggregate, f"held.{aggregate}", "duckdb_views")
        ),
        *("SELECT * FROM duckdb_settings()", "SELECT * FROM query('SELECT 1')", "SELECT * FROM glob('*')"),
        *("SELECT _id FROM fact_sales", "SELECT filename FROM fact_sales", "SELECT card FROM sales"),
        *("SELECT current_setting('allowed_paths')", "SELECT 'allowed_paths'.current_setting()"),
        *("SELECT main.current_setting('allowed_paths')", "SELECT getenv('HOME')", "SELECT * FROM pg_shadow"),
        "SELECT MEASURE('revenue + current_setting(''threads'')') FROM sales",
        "SELECT repeat('x', 2000000000)",
    ]
    for sql in statements:
        with pytest.raises(psycopg.Error) as raised:
            client.execute(sql)
        assert raised.value.sqlstate != "XX000", sql
        assert SECRET not in str(raised.value)
        assert str(folder) in sql or str(folder) not in str(raised.value), sql
    assert fact.read_bytes() == before
    for sql in ("SELECT * FROM pg_views, pg_settings", "EXPLAIN SELECT sum(cost) FROM sales", "SHOW ALL"):
        assert str(folder) not in str(client.execute(sql).fetchall())


def test_a_parameter_stays_text(client):
    text = "'); DROP VIEW sales; -- $1 \\"
    assert client.execute("SELECT %s, '$1'", [text]).fetchall() == [(text, "$1")]


def test_a_wrong_password_and_an_unknown_user_look_alike(server):
    assert refusal(server, password="no").replace("ann", "bob") == refusal(server, user="bob")
    assert 'password authentication failed for user "bob"' in refusal(server, user="bob")


def test_guessing_is_stopped_for_a_while_and_others_get_in(own_shop, monkeypatch):
    Users(own_shop.project).add("bob", "other")
    with serving(own_shop, failed_logins=2, failed_login_seconds=3600) as server:
        assert all("authentication failed" in refusal(server, password="no") for _ in range(2))
        assert "too many failed" in refusal(server)
        psycopg.connect(**address(server, user="bob", password="other")).close()
        monkeypatch.setattr(login, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 3601))
        psycopg.connect(**address(server)).close()


def test_removing_a_user_ends_the_session(own_shop):
    with serving(own_shop) as server, Raw(server).log_in() as raw:
        Users(own_shop.project).remove("ann")
        assert raw.answers() == ["57P01"]


def test_tls_is_bound_to_the_login(shop, certificate):
    tls, authority = certificate
    options = {"sslmode": "verify-full", "sslrootcert": authority, "channel_binding": "require"}
    with serving(shop, tls) as server, psycopg.connect(**address(server, **options)) as connection:
        assert len(connection.execute("SELECT * FROM sales").fetchall()) == 1500


def test_an_address_that_others_can_reach_needs_tls(shop, certificate, monkeypatch):
    assert [listener.resolve(host, 0)[2] for host in ("127.0.0.1", "0.0.0.0", "192.0.2.1")] == [
        False,
        True,
        True,
    ]
    family, loopback, _ = listener.resolve("127.0.0.1", 0)
    monkeypatch.setattr(listener, "resolve", lambda *_: (family, loopback, True))
    with pytest.raises(UsageError, match="TLS is required"):
        serving(shop)
    with serving(shop, certificate[0]) as server:
        assert "requires TLS" in refusal(server, sslmode="disable")
        psycopg.connect(**address(server, sslmode="require")).close()


def test_a_session_may_shorten_the_time_limit_but_not_lift_it(shop):
    with serving(shop, statement_seconds=0.5) as server, psycopg.connect(**address(server)) as connection:
        for setting in ("0", "'1h'", "50"):
            with pytest.raises(psycopg.errors.QueryCanceled, match="statement timeout"):
                connection.execute(f"SET statement_timeout = {setting}; {ENDLESS}")
            connection.rollback()


def test_memory_is_limited(shop):
    with (
        serving(shop, memory="30MB") as server,
        psycopg.connect(**address(server), autocommit=True) as client,
    ):
        with pytest.raises(psycopg.errors.OutOfMemory):
            client.execute("SELECT cardinality(array_agg(n)) FROM generate_series(1, 100000000) AS n")
        assert client.execute("SELECT count(*) FROM dim_product").fetchone() == (9,)


def test_a_long_message_is_refused_unread(server):
    with Raw(server).log_in() as raw, Raw(server) as stranger:
        raw.send(b"Q\x7f\xff\xff\xff")
        stranger.send(b"\0\1\0\0")
        assert raw.answers() == stranger.answers() == ["54000"]


def test_a_client_that_leaves_takes_its_query_along_and_frees_its_place(shop):
    def can_connect():
        try:
            psycopg.connect(**address(server)).close()
        except psycopg.OperationalError:
            return False
        return True

    with serving(shop, connections=1) as server, Raw(server):  # one that has not logged in takes no place
        with Raw(server).log_in() as raw:
            raw.send(query(ENDLESS))
            assert "too many clients" in refusal(server)
        until(can_connect)


def test_stalled_clients_harm_nobody(shop):
    with serving(shop) as server, Raw(server), Raw(server).log_in() as halting, Raw(server).log_in() as deaf:
        halting.send(HALF_A_QUERY)
        deaf.send(ENDLESS_ROWS)
        with psycopg.connect(**address(server)) as connection:
            assert connection.execute("SELECT count(*) FROM sales").fetchone() == (1500,)


def test_a_client_that_does_not_log_in_is_dropped(shop):
    with serving(shop, login_seconds=0.1) as server, Raw(server) as silent:
        assert silent.answers() == []


def test_clients_that_stall_later_are_dropped(shop):
    with serving(shop, idle_transaction_seconds=0.1) as server:  # noqa: SIM117
        with Raw(server).log_in() as halting, Raw(server).log_in() as deaf, Raw(server).log_in() as idle:
            for client in server._listed():  # only now, since the limit would also hurry the log-in
                client.wire._stalled_seconds = 0.1
            halting.send(HALF_A_QUERY)
            deaf.send(ENDLESS_ROWS)
            idle.send(query("BEGIN; SELECT 1"))
            assert halting.answers() == []
            assert (idle.answers()[-1], idle.answers()) == ("Z", ["25P03"])
            until(lambda: not server._listed())


def test_the_command_makes_a_password_once_and_stores_only_its_hash(own_shop):
    def run(*words, **options):
        command = [STARLODE, "user", *words, "-C", own_shop.project]
        return subprocess.run(command, capture_output=True, text=True, **options)

    users = Users(own_shop.project)
    users.path.unlink()
    environment = {name: value for name, value in os.environ.items() if name != "STARLODE_PASSWORD"}
    command = [STARLODE, "serve", "--port", "0", "-C", own_shop.project]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            password, _, url = (process.stderr.readline().split()[-1] for _ in range(3))
            assert re.fullmatch(r"postgresql://starlode@127\.0\.0\.1:\d+/starlode", url)
            psycopg.connect(url, password=password).close()
            made = run("add", "bob").stdout.strip()
            psycopg.connect(url, user="bob", password=made).close()
            assert run("password", "bob", "--ask", input=f"{PASSWORD}\n").returncode == 0
            with psycopg.connect(url, user="bob", password=PASSWORD, autocommit=True):
                process.send_signal(signal.SIGINT)
                assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
    assert password not in users.path.read_text()
    assert users.path.stat().st_mode & 0o077 == 0
    assert (run("remove", "bob").returncode, run("remove", "bob").returncode) == (0, 2)
    assert (run("list").stdout, users.ensure_first()) == ("starlode\n", None)


def test_the_variable_gives_the_first_users_password(own_shop, monkeypatch):
    monkeypatch.setenv("STARLODE_PASSWORD", "from outside")
    assert Users(own_shop.project).ensure_first() is None
    with serving(own_shop) as server:
        psycopg.connect(**address(server, user="starlode", password="from outside")).close()
