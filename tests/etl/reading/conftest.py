from dataclasses import dataclass

import msgspec
import pytest

from starlode.etl.reading import Batch, Pinned, Reader
from starlode.warehouse.connection import connect
from starlode.warehouse.model.model import Model, ModelFile
from starlode.warehouse.model.sources import Source


@dataclass
class Read:
    """A batch, fetched."""

    batch: Batch

    def fetch(self, select):
        return self.batch.workspace.rows(select.format(self.batch.relation))

    @property
    def rows(self):
        return self.fetch("SELECT * EXCLUDE (_file, _row) FROM {} ORDER BY _file, _row")

    @property
    def places(self):
        return self.fetch("SELECT _file, _row FROM {} ORDER BY ALL")

    @property
    def rejects(self):
        return self.fetch(
            f'SELECT _row, "column", value, reason FROM {self.batch.rejects} ORDER BY _file, _row'
        )

    @property
    def types(self):
        assert self.batch.columns == {row[0]: row[1] for row in self.fetch("DESCRIBE {}")[:-2]}
        return self.batch.columns

    @property
    def notes(self):
        return " ".join(self.batch.notes)

    @property
    def how(self):
        return self.batch.files[0].how

    @property
    def pinned(self):
        """As the next load gets it."""
        return msgspec.json.decode(msgspec.json.encode(self.batch.pinned), type=Pinned)

    def column(self, name="x"):
        return [value for (value,) in self.fetch(f'SELECT "{name}" FROM {{}} ORDER BY _file, _row')]


@pytest.fixture(scope="session")
def connection():
    with connect() as connection:
        yield connection


@pytest.fixture
def reader(connection, tmp_path):
    """A reader for a source with these settings, in a model that may have a `measure` and a `date` role."""

    def make(measure="count(*)", date=None, zone="UTC", **settings):
        fact = {"source": "rows", "measures": {"m": {"sql": measure}}}
        fact["dimensions"] = {"date": {"key": [date]}} if date else {}
        model = {
            "sources": {},
            "dimensions": {"date": {"type": "date"}},
            "facts": {"f": fact},
            "time_zone": zone,
        }
        model = msgspec.structs.replace(msgspec.convert(model, Model), sources={"rows": Source(**settings)})
        return Reader.of(connection, ModelFile(tmp_path / "starlode.yaml", model, {}), "rows")

    return make


@pytest.fixture
def fetched():
    batches = []

    def fetch(batch):
        batches.append(batch)
        return Read(batch)

    yield fetch
    for batch in batches:
        batch.close()


@pytest.fixture
def read(reader, fetched, tmp_path):
    """Read files, each given as its path or its content, `after` an earlier read."""

    def read(*files, suffix=".csv", after=None, **settings):
        paths = []
        for name, file in zip("abcdefgh", files, strict=False):
            path = tmp_path / f"{name}{suffix}" if isinstance(file, str | bytes) else file
            if path is not file:
                path.write_bytes(file.encode() if isinstance(file, str) else file)
            paths.append(path)
        return fetched(reader(path="*", **settings).read_files(paths, after and after.pinned))

    return read


@pytest.fixture
def read_column(read):
    """Read the values as the column `x` of a CSV file."""

    def read_column(*values, delimiter=",", **settings):
        lines = [f"name{delimiter}x", *(f'n{at}{delimiter}"{value}"' for at, value in enumerate(values))]
        return read("\n".join(lines) + "\n", **settings)

    return read_column
