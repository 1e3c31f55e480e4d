import pytest

import starlode
from tests.cube.projects import load

AWKWARD = [
    "<script>alert(1)</script>",
    "a,b",
    "a",
    "b",
    "1..2",
    "it's",
    '"quoted"',
    "$x$ & $y$",
    "Total",
    "=1+1",
    "50% #1?",
    "東京",
]


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    return starlode.demo(tmp_path_factory.mktemp("web") / "shop")


@pytest.fixture(scope="package")
def awkward(tmp_path_factory):
    """Members that are hard to spell, an unknown one, and a level of 100,000."""
    names = [*AWKWARD, ""]
    rows = [(f"N{number:06}", names[number % len(names)], number) for number in range(100_000)]
    model = """
        sources: {lines: {path: lines.csv}}
        facts:
          sales: {source: lines, attributes: [code, name], measures: {amount: sum(amount)}}
    """
    return load(tmp_path_factory.mktemp("awkward"), model, lines=[("code", "name", "amount"), *rows])
