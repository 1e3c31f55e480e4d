"""What reaches a terminal, a pipe and a file, from a real process."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.warehouse.store.building import commit, project

ENDLESS = "SELECT sum(hash(range)) FROM range(1_000_000_000_000)"


@pytest.fixture(scope="module")
def sql(tmp_path_factory):
    wh = project(tmp_path_factory.mktemp("output"))
    commit(wh, 300)
    return [sys.executable, "-m", "starlode", "-C", wh.project, "sql"]


def at_terminal(command, interrupt_at=None, by=signal.SIGINT, **variables):
    """The exit code, and all that was written to a terminal of 80 columns."""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80", "NO_COLOR": ""} | variables
    written = b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        with suppress(OSError):  # how Linux reports that the other end has closed
            while more := os.read(ours, 1 << 16):
                written += more
                if interrupt_at and interrupt_at.encode() in written:
                    process.send_signal(by)
                    interrupt_at = None
    os.close(ours)
    return process.returncode, written.decode()


def test_a_pipe_gets_every_row_as_csv_and_nothing_else(sql):
    done = subprocess.run(
        [*sql, "-"], input="SELECT revenue FROM sales", capture_output=True, text=True, check=True
    )
    assert (done.stdout, done.stderr) == ("revenue\n" + "1.50\n" * 300, "")


def test_a_terminal_gets_a_table_that_says_when_it_is_shortened(sql):
    _, shortened = at_terminal([*sql, "SELECT revenue FROM sales"])
    assert "\x1b[1mrevenue" in shortened
    assert "300 rows. Not shown: 200 rows. --format table shows all." in shortened
    _, whole = at_terminal([*sql, "SELECT revenue FROM sales", "--format", "table"], NO_COLOR="1")
    assert whole.count("1.50") == 300
    assert "\x1b[1m" not in whole


def test_csv_at_a_terminal_cannot_drive_it(sql):
    _, written = at_terminal([*sql, "SELECT chr(27) || '[2J' AS a", "--format", "csv"])
    assert "\x1b[2J" not in written
    assert r"\x1b[2J" in written


def test_a_files_notes_go_to_stderr(sql, tmp_path):
    command = [*sql, "SELECT '=1' AS a", "--output", tmp_path / "out.csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (done.stdout, (tmp_path / "out.csv").read_text()) == ("", "a\n'=1\n")
    assert done.stderr.startswith("Note: ")


@pytest.mark.parametrize("by", [signal.SIGINT, signal.SIGTERM])
def test_long_work_shows_progress_and_stops_on_a_signal_leaving_no_file(sql, tmp_path, by):
    command = [*sql, ENDLESS, "--output", tmp_path / "out.csv"]
    code, written = at_terminal(command, interrupt_at="Writing", by=by, TMPDIR=str(tmp_path))
    assert code == 130
    assert "Traceback" not in written
    assert not list(tmp_path.iterdir())


def test_a_reader_that_leaves_early_causes_no_traceback(sql):
    with subprocess.Popen(
        [*sql, "FROM range(1000000)"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == b"range\n"
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs /dev/full")
def test_a_full_disk_under_stdout_is_an_error(sql):
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        done = subprocess.run(
            [*sql, "FROM sales"], stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert (done.returncode, done.stderr) == (1, "Error: Cannot write the output: No space left on device.\n")
