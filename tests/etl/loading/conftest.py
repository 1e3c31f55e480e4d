"""A project in a temporary folder, with short ways to write its files and read its star."""

import textwrap

import duckdb
import pytest

import starlode


class Project:
    def __init__(self, folder, connection):
        self.folder = folder
        self._connection = connection

    def model(self, text):
        self.text = textwrap.dedent(text)
        (self.folder / "starlode.yaml").write_text(self.text)

    def edit(self, old, new):
        assert old in self.text
        self.model(self.text.replace(old, new))

    def write(self, name, *lines):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines))

    def remove(self, name):
        (self.folder / name).unlink()

    @property
    def warehouse(self):
        return starlode.open(self.folder)

    @property
    def snapshot(self):
        return self.warehouse.store.current()

    def load(self, **options):
        summary = self.warehouse.load(**options)
        for source in summary.sources:
            assert source.read + source.unpivoted == (
                source.loaded + source.unchanged + source.rejected + source.filtered
            )
        return summary

    def refused(self, kind=starlode.DataError, **options):
        """The message of a load that must stop and leave the warehouse as it was."""
        before = self.warehouse.store.current_id()
        with pytest.raises(kind) as error:
            self.load(**options)
        assert self.warehouse.store.current_id() == before
        return str(error.value)

    def sql(self, select):
        """Reads the snapshot's files directly, hidden columns too."""
        snapshot = self.snapshot
        tables = [name for name in snapshot.star.tables() if name in select]
        views = ", ".join(f"{name} AS ({snapshot.select(name)})" for name in tables)
        return self._connection.execute(f"WITH {views} FROM ({select})" if tables else select).fetchall()

    def value(self, select):
        [(value,)] = self.sql(select)
        return value

    def files(self, table):
        return self.snapshot.manifest.tables[table].files


@pytest.fixture(scope="session")
def reader():
    with duckdb.connect() as connection:
        yield connection


@pytest.fixture
def project(tmp_path, reader):
    return Project(tmp_path, reader)
