"""The docs' examples run, their links lead somewhere, and what is generated is up to date."""

import json
import re
import shlex
import shutil

import jsonschema
import pytest
import typer
import yaml

import starlode
from starlode.cli.main import COMMANDS, build_app, main
from tools.markdown import anchor
from tools.reference import ROOT, generated_files

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SCHEMA = json.loads((ROOT / "schemas" / "starlode.schema.json").read_text())


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def commands(page):
    lines = "".join(blocks(page, "console")).replace("\\\n", " ").splitlines()
    return [line.removeprefix("$ ") for line in lines if line.startswith("$ starlode")]


def name(path):
    return path.relative_to(ROOT).as_posix()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return starlode.demo(tmp_path_factory.mktemp("docs") / "shop").project


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page) or blocks(page, "python")], ids=name
)
def test_the_examples_of_a_page_run_in_order_on_the_demo(page, shop, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(shop, tmp_path / "shop"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    for command in commands(page):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(command, comments=True)[1:])
        assert not ended.value.code, command
    monkeypatch.chdir(tmp_path)
    names = {"starlode": starlode, "wh": starlode.open("shop")}
    for code in blocks(page, "python"):
        exec(code, names)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)
    for path, fragment in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if fragment:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert fragment in map(anchor, headings)


def test_every_command_is_explained():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES if "reference" not in page.parts)
    for command in (command for section in COMMANDS.values() for command in section):
        assert f"starlode {command}" in text or f"`{command}" in text


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    for page in set(PAGES[1:]) - {index}:
        assert f"({page.relative_to(index.parent).as_posix()})" in index.read_text(encoding="utf-8"), name(
            page
        )


def test_the_help_explains_every_option_and_gives_an_example():
    commands = [typer.main.get_command(build_app())]
    for command in commands:
        commands += (inner := getattr(command, "commands", {})).values()
        assert inner or "Example: starlode " in command.help, command.name
        assert all(parameter.help for parameter in command.params), command.name


def test_generated_files_are_up_to_date():
    for path, text in generated_files().items():
        assert path.read_text(encoding="utf-8") == text, "run `make reference`"


@pytest.mark.parametrize("model", sorted((ROOT / "schemas").glob("*.yaml")), ids=name)
def test_the_example_models_meet_the_json_schema(model):
    jsonschema.validate(yaml.safe_load(model.read_text(encoding="utf-8")), SCHEMA)


@pytest.mark.parametrize(
    "fact", [{"source": "a"}, {"source": "a", "measures": {"n": "count(*)"}, "kye": "id"}]
)
def test_the_json_schema_refuses_a_missing_or_unknown_key(fact):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"sources": {"a": "a.csv"}, "facts": {"f": fact}}, SCHEMA)
