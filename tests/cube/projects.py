"""Loaded projects for the cube's tests."""

import csv
import textwrap
from importlib.resources import files

import pytest

import starlode


def load(folder, model, **tables):
    """A warehouse of `model`, each of whose `tables` is a CSV file given as its text or its rows."""
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            if isinstance(rows, str):
                file.write(textwrap.dedent(rows).lstrip())
            else:
                csv.writer(file).writerows(rows)
    (folder / "starlode.yaml").write_text(textwrap.dedent(model), encoding="utf-8")
    warehouse = starlode.open(folder)
    warehouse.load()
    return warehouse


def load_example(folder, name, shared):
    """One of the models in schemas/, on its public data."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(f"{name.upper()}_DIR", str(shared / "data" / name))
        return load(folder, (files("starlode.schemas") / f"{name}.yaml").read_text())


def refusal(ask, *arguments, **options):
    """The message with which a query is refused, when it is made or when it is run."""
    with pytest.raises(starlode.UsageError) as error:
        ask(*arguments, **options).rows()
    return str(error.value)
