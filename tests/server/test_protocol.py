"""Messages, types, transactions and settings."""

import datetime as dt
import random
import uuid
from contextlib import suppress
from decimal import Decimal

import psycopg
import pytest

from tests.server.raw import Raw, extended, message, query, startup
from tests.server.shop import address, serving, write_lines
from tests.waiting import meanwhile

SYNC = message(b"S")
ENDLESS = "SELECT count(*) FROM generate_series(1, 100000000000) AS n WHERE n % 7 = 3"
VALUES = [
    *(True, False, 7, -(2**31), 2**62, 1.5, 1e300, float("-inf"), "", "it's \\ \n Ünï 😀", b"\0\xff'"),
    *map(Decimal, ("0.00", "-12345.678", "10000", "0.00000001", "99999999999999999999.000100")),
    *(dt.date(1, 1, 1), dt.date(2024, 2, 29), dt.time(1, 2, 0), dt.time(0, 0, 0, 500)),
    *(dt.datetime(1969, 12, 31, 23, 59, 50, 120000), dt.datetime(2024, 6, 1, 12, tzinfo=dt.UTC)),
    *(dt.timedelta(days=-2, seconds=5), uuid.UUID(int=5), [1, None, 3], [dt.date(2024, 1, 1)]),
]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("mark", ["%t", "%b"])
def test_values_come_back_as_they_went(client, mark, binary):
    client.execute("SET TIME ZONE 'Asia/Kolkata'")
    for value in VALUES:
        sql = f"SELECT CASE WHEN n <> 2 THEN {mark} END FROM generate_series(1, 3) AS n ORDER BY n"
        assert repr(client.execute(sql, [value], binary=binary).fetchall()) == repr(
            [
                (v.astimezone(client.info.timezone) if getattr(v, "tzinfo", None) else v,)
                for v in (value, None, value)
            ]
        )
    texts = ["a,b", 'q"\\', "", "NULL", None]
    assert client.execute(f"SELECT {mark}::text[]", [texts], binary=binary).fetchone() == (texts,)


def test_decimals_of_many_sizes_in_binary(client):
    value = "(n * n * n * 37 %% 1000003) * 0.001 * (n %% 3 - 1) * n"
    sql = f"SELECT ({value})::numeric(20, 3) FROM generate_series(1, %s) AS n"
    assert repr(client.execute(sql, [9000], binary=True).fetchall()) == repr(
        client.execute(sql, [9000]).fetchall()
    )


def test_a_portal_gives_its_rows_in_parts(server):
    with Raw(server).log_in() as raw:
        *opening, two = extended("SELECT * FROM generate_series(1, $1::int)", b"5", most=2)
        raw.send(*opening, two, two, two, two, SYNC, two, SYNC)
        assert "".join(raw.answers()) == "12TDDsDDsDCCZ"
        assert raw.answers() == ["34000", "Z"]


def test_after_an_error_messages_are_skipped_until_sync(server):
    with Raw(server).log_in() as raw:
        raw.send(
            *extended("SELECT nothing"),
            *extended("SELECT 1"),
            SYNC,
            query(""),
            query("SELECT 1; ,; SELECT 2"),
        )
        assert raw.answers() == ["1", "2", "42703", "Z"]
        assert raw.answers() == ["I", "Z"]
        assert raw.answers() == ["T", "D", "C", "42601", "Z"]


def test_a_newer_protocol_is_negotiated_down(server):
    with Raw(server) as raw:
        raw.send(startup(3 << 16 | 2))
        assert raw.answers("R") == ["v", "R"]


@pytest.mark.parametrize(
    ("sql", "state"),
    [
        ("SELEC 1", "42601"),
        ("SELECT (1", "42601"),
        ("SELECT 'a", "42601"),
        ("SELECT * FROM nowhere", "42P01"),
        ("SELECT nothing FROM sales", "42703"),
        ("SELECT MEASURE(nothing) FROM sales", "42703"),
        ("SELECT nothing(1)", "42883"),
        ("SELECT product_key FROM sales, dim_product", "42702"),
        ("SELECT channel, sum(revenue) FROM sales", "42803"),
        ("SELECT sum(revenue) / 0 FROM sales", "22012"),
        ("SELECT 1 / (n - 3000000) FROM generate_series(1, 3000000) AS n WHERE n % 100 = 0", "22012"),
        ("SELECT 'x'::int", "22P02"),
        ("SELECT '1.5'::int", "22P02"),
        ("SELECT (units || '.5')::text::int FROM sales", "22P02"),
        ("SELECT * FROM sales WHERE units = '1.5'", "22P02"),
        ("SELECT 'x'::date", "22007"),
        ("SELECT 2147483647 + 1", "22003"),
        ("SELECT (SELECT name FROM dim_product)", "21000"),
        ("SELECT $1", "42P02"),
        ("SELECT channel FROM sales ORDER BY 1 FETCH FIRST 1 ROW WITH TIES", "0A000"),
        ("SELECT now() AT TIME ZONE 'UTC+3'", "0A000"),
        ("SHOW nothing", "42704"),
        ("SET TIME ZONE 'Mars/Olympus'", "22023"),
        ("SET client_encoding = 'LATIN1'", "22023"),
        ("SET server_version = '9'", "55P02"),
        ("FETCH 1 FROM nothing", "34000"),
        ("SELECT " + "lpad(" * 40 + "'a'" + ", 2)" * 40, "54001"),
        ("SELECT " + "substring(" * 40 + "'a'" + " FROM 'a')" * 40, "54001"),
        ("SELECT " + "(" * 2000 + "1" + ")" * 2000, "54001"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_have_their_sqlstate_and_leave_the_session_whole(client, sql, state):
    with pytest.raises(psycopg.Error) as raised:
        client.execute(sql)
    assert raised.value.sqlstate == state
    assert client.execute("SELECT 1").fetchall() == [(1,)]


def test_a_misspelt_column_gets_a_hint(client):
    with pytest.raises(psycopg.errors.UndefinedColumn) as raised:
        client.execute("SELECT revenu FROM sales")
    assert "Candidate" not in raised.value.diag.message_primary
    assert raised.value.diag.message_hint == 'Perhaps you meant the column "revenue".'


def test_a_failed_transaction_takes_nothing_but_its_end(client):
    def name():
        return client.execute("SHOW application_name").fetchone()[0]

    client.execute("BEGIN ISOLATION LEVEL SERIALIZABLE, READ ONLY; SET application_name = 'a'; SAVEPOINT s")
    for sql, error in [("SET application_name TO b; SELECT x", "42703"), ("SELECT 1", "25P02")]:
        with pytest.raises(psycopg.errors.lookup(error)):
            client.execute(sql)
    client.execute("ROLLBACK TO SAVEPOINT s")
    assert name() == "a"
    client.execute("SET LOCAL application_name = 'c'; COMMIT")
    assert name() == client.info.parameter_status("application_name") == "a"
    client.execute("BEGIN; SELECT set_config('application_name', 'd', false); ROLLBACK")
    assert name() == "a"
    client.execute("DISCARD ALL")
    assert name() == ""


def test_a_transaction_keeps_its_snapshot_and_the_next_sees_the_load(own_shop):
    def count(connection):
        return connection.execute("SELECT count(*), MEASURE(line_count) FROM sales", prepare=True).fetchone()

    with (
        serving(own_shop) as server,
        psycopg.connect(**address(server)) as held,
        psycopg.connect(**address(server), autocommit=True) as free,
    ):
        assert count(held) == count(free) == (1500, 1500)
        write_lines(own_shop.project, 2, range(1500, 1600))
        own_shop.load()
        assert (count(held), count(free)) == ((1500, 1500), (1600, 1600))
        held.commit()
        assert count(held) == (1600, 1600)


def test_cancel_stops_a_statement(client):
    with meanwhile(client.cancel_safe), pytest.raises(psycopg.errors.QueryCanceled, match="user request"):
        client.execute(ENDLESS)
    client.cancel_safe()  # with nothing running, it is forgotten
    assert client.execute("SELECT 1").fetchall() == [(1,)]


def test_rows_stream_before_the_query_ends(client):
    with client.transaction(), client.cursor("endless") as cursor:
        cursor.execute("SELECT * FROM generate_series(1, 100000000000)")
        cursor.scroll(9000)
        assert cursor.fetchmany(2) == [(9001,), (9002,)]


def test_deep_brackets_within_the_limit_are_read(client):
    assert client.execute("SELECT " + "(" * 190 + "1" + " + 1)" * 190).fetchall() == [(191,)]


@pytest.mark.parametrize("length", [300, 2000])
def test_a_long_list_of_rows_picks_rows(client, length):
    rows = ", ".join(f"({units}, 'web')" for units in range(length))
    count = "SELECT count(*) FROM sales WHERE "
    expected = client.execute(count + "channel = 'web'").fetchall()
    assert client.execute(count + f"(units, channel) IN ({rows})").fetchall() == expected


def test_explain_names_the_aggregate(client):
    assert "agg_sales" in str(client.execute("EXPLAIN SELECT sum(units) FROM public.sales").fetchall())


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice([0, 1, 1, 4])] = rng.choice(
            [b"", b"\0", b"\xff" * 4, rng.randbytes(rng.randint(1, 4))]
        )
    return bytes(data)


def test_no_bytes_break_the_parser(server, client, caplog):
    rng = random.Random(0)
    valid = [
        *extended("SELECT $1::numeric, $2::int[]", b"1.5", b"{1}"),
        message(b"C", b"S\0"),
        message(b"D", b"S\0"),
    ]
    for oid in (16, 20, 701, 1007, 1082, 1083, 1184, 1186, 1700, 2950):
        valid.append(message(b"P", b"\0SELECT $1\0\0\1" + oid.to_bytes(4)))
    valid += [
        message(b"B", b"\0\0\0\1\0\1\0\1" + n.to_bytes(4) + bytes(n) + b"\0\1\0\1") for n in (1, 4, 8, 12, 16)
    ]
    valid += map(
        query, ["SET TIME ZONE -3", "BEGIN; DECLARE c CURSOR FOR VALUES (1); FETCH 2 IN c; END", "ABORT"]
    )
    with Raw(server).log_in() as raw:  # whole messages with damaged bodies: the session lives on
        for _ in range(800):
            picked = rng.choices(valid, k=3)
            raw.send(
                *(
                    message(m[:1], mutated(rng, m[5:])) if rng.random() < 0.5 else m
                    for m in picked
                    if m[:1] != b"Q"
                )
            )
            raw.send(
                valid[3],
                SYNC,
                query(mutated(rng, rng.choice(valid[-3:])[5:-1]).decode("latin1")),
                query("END"),
            )
            answers = raw.answers() + raw.answers() + raw.answers()
            assert answers.count("Z") == 3
            assert "XX000" not in answers
    login = startup() + message(b"p", b"SCRAM-SHA-256\0\0\0\0\x0cn,,n=,r=abcd")
    for number in range(200):  # damaged framing: at worst the connection ends
        with Raw(server) as raw, suppress(ConnectionError):
            if number % 4:
                raw.send(mutated(rng, login))
            else:
                raw.log_in().send(mutated(rng, b"".join(rng.choices(valid, k=4))))
            with suppress(OSError):
                raw.socket.shutdown(1)
            assert "XX000" not in raw.answers(until=None)
    assert [record.getMessage() for record in caplog.records if record.levelname == "ERROR"] == []
    assert client.execute("SELECT 1").fetchall() == [(1,)]
