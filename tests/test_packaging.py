"""Starlode is installed away from the checkout, as a user would, and runs its demo there."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PARTS = ("warehouse", "etl", "cube", "mining", "schemas")

USERS_SCRIPT = """
import starlode

shop = starlode.demo("from_python")
print(starlode.__file__)
print(shop.sql("SELECT count(DISTINCT date_year) FROM sales").rows())
"""


def run(*command, cwd=None):
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "NUMBA_"))
    }
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The working tree as a fresh clone would hold it: without the links that `make` adds."""
    copy = tmp_path_factory.mktemp("source")

    def leave_out(folder, names):
        return [name for name in names if name == "__pycache__" or Path(folder, name).is_symlink()]

    for part in ("starlode", *PARTS):
        shutil.copytree(ROOT / part, copy / part, ignore=leave_out)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    """Built from the sdist, which is what `build` does when it is asked for neither."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source)
    [built] = folder.glob("*.whl")
    return built


def install(requirement, folder):
    """A new environment's programs. It borrows our libraries, but not our editable install's hook."""
    venv.create(folder)
    paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
    Path(paths["purelib"], "libraries.pth").write_text(sysconfig.get_path("purelib"))
    programs = Path(paths["scripts"])
    options = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed")
    run(programs / "python", "-m", "pip", "install", *options, requirement)
    return programs


def check_the_demo_from_a_script(programs, folder):
    """Returns the folder that the package was imported from."""
    (folder / "etl.py").write_text(USERS_SCRIPT)
    location, years = run(programs / "python", "etl.py", cwd=folder).stdout.splitlines()
    assert Path(location).is_relative_to(programs.parent)
    assert years == "[(3,)]"
    return Path(location).parents[1]


def test_the_wheel_holds_every_file_under_one_name(source, wheel):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    files = (path for part in ("starlode", *PARTS) for path in (source / part).rglob("*") if path.is_file())
    names = {path.relative_to(source).as_posix() for path in files if path.suffix != ".md"}
    assert packed == {name if name.startswith("starlode/") else f"starlode/{name}" for name in names}


def test_installed_from_a_wheel_it_runs_the_demo_also_from_a_script_called_etl(wheel, tmp_path):
    programs = install(wheel, tmp_path / "environment")
    check_the_demo_from_a_script(programs, tmp_path)
    shown = run(programs / "starlode", "demo", "from_python", cwd=tmp_path)
    assert all(
        text in shown.stdout for text in ("Kitchen", "Total", "confidence", "Candle Holder", "Try next")
    )
    assert shown.stderr.count("Compiling the miner") == 1


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_installed_from_a_git_url_it_is_the_same_and_loads_the_demo(source, wheel, tmp_path):
    settings = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for words in (("init",), ("add", "."), (*settings, "commit", "-m", "The working tree")):
        run("git", *words, cwd=source)
    programs = install(f"git+{source.as_uri()}", tmp_path / "environment")
    installed = check_the_demo_from_a_script(programs, tmp_path)
    with zipfile.ZipFile(wheel) as packed:
        for name in (name for name in packed.namelist() if name.startswith("starlode/")):
            assert (installed / name).read_bytes() == packed.read(name)
