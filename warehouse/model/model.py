"""A model, and the file it was read from."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from starlode.warehouse.errors import ModelError
from starlode.warehouse.model.checks import DURATION
from starlode.warehouse.model.dimensions import Dimension
from starlode.warehouse.model.engine import DUCKDB
from starlode.warehouse.model.facts import Fact, Measure
from starlode.warehouse.model.queries import Aggregates, NamedQuery
from starlode.warehouse.model.reports import Report
from starlode.warehouse.model.section import Section, about
from starlode.warehouse.model.sources import Source

MODEL_FILE = "starlode.yaml"

Place = tuple[str | int, ...]  # the keys that lead to a value: ("facts", "sales", "source")


class Model(Section, frozen=True, kw_only=True):
    """A Starlode model: sources, the star to build from them, and its measures."""

    sources: dict[str, Source]
    dimensions: dict[str, Dimension] = {}
    facts: dict[str, Fact]
    measures: Annotated[dict[str, Measure], about("Formulas, also across facts.")] = {}
    filters: Annotated[dict[str, str], about("Conditions, used as --where @NAME.")] = {}
    queries: dict[str, NamedQuery] = {}
    reports: dict[str, Report] = {}
    aggregates: Aggregates = Aggregates()
    engine: Annotated[
        str,
        about("`duckdb`, `spark`, or the URL of a Spark master or of Spark Connect. ${NAME} is a variable."),
    ] = DUCKDB
    time_zone: Annotated[str, about("The zone that decides on which day an instant falls.")] = "UTC"
    keep_snapshots: Annotated[
        str,
        about("How long a snapshot is kept once it is replaced: `7 days`, `12 hours`, `30 minutes`."),
        Meta(pattern=DURATION),
    ] = "7 days"


@dataclass(frozen=True)
class ModelFile:
    """A model with the line of each value, so that any later stage can point at its cause."""

    path: Path
    model: Model
    lines: Mapping[Place, int]

    @property
    def folder(self) -> Path:
        return self.path.parent

    def location(self, place: Place) -> str:
        """The file and line of `place`, or of the nearest key above it that was written."""
        return f"{self.path.name}:{line_of(self.lines, place)}"

    def error(self, place: Place, message: str, hint: str | None = None) -> ModelError:
        return ModelError(message, hint=hint, location=self.location(place))


def line_of(lines: Mapping[Place, int], place: Place) -> int:
    while place and place not in lines:
        place = place[:-1]
    return lines.get(place, 1)
