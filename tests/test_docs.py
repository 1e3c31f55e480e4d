"""The docs' commands run, their links lead somewhere, and what is generated is up to date."""

import json
import re
import shlex
import shutil

import jsonschema
import pytest
import yaml

import starlode
from starlode.cli.main import COMMANDS, main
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


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=name)
def test_the_commands_of_a_page_run_in_order_on_the_demo(page, shop, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(shop, tmp_path / "shop"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    for command in commands(page):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(command, comments=True)[1:])
        assert not ended.value.code, command


def test_the_python_of_the_tutorial_runs(shop, monkeypatch):
    monkeypatch.chdir(shop.parent)
    names = {}
    for code in blocks(ROOT / "docs" / "tutorial.md", "python"):
        exec(code, names)
    assert len(names["frame"]) > 0


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_every_command_is_explained_and_every_page_can_be_reached():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES if "reference" not in page.parts)
    for command in (command for section in COMMANDS.values() for command in section):
        assert f"starlode {command}" in text or f"`{command}" in text
    for page in PAGES[1:]:
        assert f"{page.name})" in text or f"{page.name}#" in text, name(page)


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
