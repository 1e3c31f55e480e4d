"""Drafting and loading a project from rows that a test makes up."""

import csv
from dataclasses import dataclass

import starlode
from starlode.api.project import read_model
from starlode.warehouse.model.model import Model


def write_csv(path, rows, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), **options)
        writer.writeheader()
        writer.writerows(rows)
    return path


@dataclass
class Drafted:
    text: str
    model: Model
    warehouse: object

    def sql(self, statement):
        if self.warehouse.store.current() is None:
            self.warehouse.load()
        return self.warehouse.sql(statement).rows()

    def one(self, statement):
        [row] = self.sql(statement)
        return row if len(row) > 1 else row[0]

    @property
    def measures(self):
        return {name: m.sql for fact in self.model.facts.values() for name, m in fact.measures.items()}

    @property
    def sums(self):
        """The SQL inside each sum."""
        return {sql[4:-1].strip('"') for sql in self.measures.values() if sql.startswith("sum(")}

    def hierarchies(self, name):
        dimension = self.model.dimensions[name]
        return [list(levels) for levels in dimension.hierarchies.values() or [dimension.hierarchy]]

    @property
    def comments(self):
        lines = map(str.strip, self.text.splitlines())
        return " ".join(line[2:] for line in lines if line.startswith("#"))


def draft(project, *inputs, **options):
    text = starlode.init(*inputs, project=project, **options).text
    return Drafted(text, read_model(project)[0].model, starlode.open(project))


def draft_tables(project, **tables):
    """Draft from a folder with a CSV file for each list of rows."""
    for name, rows in tables.items():
        write_csv(project / "data" / f"{name}.csv", rows)
    return draft(project, project / "data")
