"""A user who may write nothing can read all, and is told plainly what cannot be done."""

import os
import shutil
import subprocess
import sys

import pytest

import starlode
from starlode.warehouse import files
from tests.warehouse.store.building import commit, count

COMMANDS = """
import contextlib, shlex, sys
from starlode.cli.main import main

for command in sys.argv[1:]:
    try:
        with contextlib.redirect_stderr(sys.stdout):
            main(shlex.split(command))
    except SystemExit as stop:
        print("exit", stop.code, end="\\0", flush=True)
"""
EXPECTED = {
    "query revenue": ("7.50", 0),
    "sql 'SELECT sum(revenue) FROM sales'": ("7.50", 0),
    "status": ("until a user who may write", 0),
    "history": ("load", 0),
    "load": ("Permission denied", 1),
    "rollback": ("Permission denied", 1),
    "query revenue --output out.csv": ("Cannot write out.csv", 1),
    "export out.duckdb": ("Cannot write out.duckdb", 1),
}
# File modes bind root too, once it has given up this capability.
AS_ANY_USER = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


def test_a_read_only_copy_answers_and_refuses_to_change(wh, tmp_path):
    prefix = [] if os.getuid() else AS_ANY_USER
    if prefix and not shutil.which(prefix[0]):
        pytest.skip("needs setpriv, or a user other than root")
    commit(wh, 5)
    copy = shutil.copytree(wh.project, tmp_path / "copy")
    subprocess.run(["chmod", "-R", "a-w", copy], check=True)
    command, home = [*prefix, sys.executable, "-c", COMMANDS, *EXPECTED], {"XDG_STATE_HOME": str(copy)}
    shown = subprocess.check_output(command, cwd=copy, env=os.environ | home, text=True)
    for (text, code), answer in zip(EXPECTED.values(), shown.split("\0")[:-1], strict=True):
        assert text in answer and answer.endswith(f"exit {code}"), answer


def test_without_a_place_for_temporary_files_only_what_needs_one_is_refused(wh, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_private_name", lambda: tmp_path / "no" / "such" / "folder")
    assert count(wh) == 3
    with pytest.raises(starlode.StoreError, match="TMPDIR"):
        wh.sql("FROM sales").to_text("csv")
