"""`load`, `check` and `rejects` at the command line."""

import json
import subprocess
import sys

import pytest

from starlode.cli.main import main


@pytest.fixture
def shop(project):
    project.model("""
        sources:
          lines: {path: in/*.csv, max_rejects: 1}
          kept: {sql: select * from lines where amount > 0}
        facts:
          sales: {source: kept, measures: {amount: sum(amount * 2)}}
    """)
    project.write("in/a.csv", "id,amount", "1,10", "2,20", "3,30", "4,many")
    return project


def starlode(project, capsys, *words):
    with pytest.raises(SystemExit) as exit:
        main([*words, "-C", str(project.folder)])
    return exit.value.code, capsys.readouterr().out


def test_check_load_and_rejects(shop, capsys):
    assert starlode(shop, capsys, "check") == (
        0,
        "The model fits its sources: 2 sources, 0 dimensions, 1 fact, 1 measure.\n",
    )
    code, output = starlode(shop, capsys, "load")
    assert code == 0
    assert output.endswith("3 added, 1 rejected.\n")
    code, output = starlode(shop, capsys, "rejects")
    assert output.startswith("source,file,row,column,value,reason\nlines,in/a.csv,5,amount,many,")


def test_json_logs_have_one_object_a_line_errors_too(shop, capsys):
    _, output = starlode(shop, capsys, "load", "--log", "json")
    events = [json.loads(line) for line in output.splitlines()]
    assert [event["event"] for event in events] == ["source", "source", "fact", "load"]
    assert (events[0]["read"], events[-1]["added"], events[-1]["snapshot"]) == (4, 3, 1)
    shop.write("in/a.csv", "id,amount")
    code, output = starlode(shop, capsys, "load", "--log", "json")
    assert (code, json.loads(output)["kind"]) == (1, "DataError")


def test_a_nightly_load_imports_no_heavy_library(shop):
    shop.load()
    shop.write("in/b.csv", "id,amount", "5,50")
    script = (
        "import sys, starlode; assert starlode.open('.').load().added == 1; "
        "print(*{'sqlglot', 'pyarrow', 'pandas', 'numpy'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=shop.folder, capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == ""
