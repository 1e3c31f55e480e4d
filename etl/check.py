"""Checking a model against its sources without loading them."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from starlode.etl.binding import Binder, parse_queries, problems_of
from starlode.etl.lineage import copy_table, own_columns
from starlode.etl.reading import Pinned, Reader
from starlode.etl.state import LoadState
from starlode.warehouse.connection import Connection
from starlode.warehouse.errors import DataError
from starlode.warehouse.model.model import ModelFile
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.star.formula import Aggregate, walk
from starlode.warehouse.star.star import UNKNOWN_KEY, Star
from starlode.warehouse.store.snapshot import Snapshot
from starlode.warehouse.text import counted, printable

_SPARSE = 0.9  # below this share of members on a typical date, a date's rows are not a full count


@dataclass(frozen=True)
class Checked:
    """A model that fits its sources, with anything that its author should still know."""

    star: Star
    sources: int
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        dimensions = sum(not dimension.shrinks for dimension in self.star.dimensions.values())
        sizes = {"source": self.sources, "dimension": dimensions}
        sizes |= {"fact": len(self.star.facts), "measure": len(self.star.measures)}
        verdict = f"The model fits its sources: {', '.join(counted(n, noun) for noun, n in sizes.items())}."
        return "\n".join(map(printable, [*self.notes, verdict]))

    __repr__ = __str__


def check(connection: Connection, model_file: ModelFile, star: Star, loaded: Snapshot | None) -> Checked:
    problems, sources = problems_of(model_file), model_file.model.sources
    queries = parse_queries(model_file, [name for name, source in sources.items() if source.sql], problems)
    columns, unreadable, notes = {}, [], []
    for name, source in sources.items():
        try:
            if source.kind != "sql" and (found := _columns(connection, model_file, name, loaded)):
                columns[name] = found
            elif source.kind == "python":
                notes.append(f"{name} is a Python table, so what uses it is checked when it is first loaded.")
        except DataError as error:
            unreadable.append(error)
    Binder(connection, model_file, star, problems).bind(columns, queries)
    problems.raise_any()
    if unreadable:
        raise unreadable[0] if len(unreadable) == 1 else DataError("\n".join(map(str, unreadable)))
    if loaded:
        notes += sparse_snapshots(connection, model_file, star, loaded)
    return Checked(star, len(sources), tuple(notes))


def _columns(
    connection: Connection, model_file: ModelFile, name: str, loaded: Snapshot | None
) -> dict[str, str]:
    """What the store holds counts too, since the files that it came from need not exist any longer."""
    source, reader = model_file.model.sources[name], Reader.of(connection, model_file, name)
    old = loaded.manifest.model.sources.get(name) if loaded else None
    if not (loaded and old and old.kind == source.kind):
        return {} if source.kind == "python" else reader.columns()
    stored = own_columns(loaded.manifest.tables[copy_table(name)].columns)
    if source.kind == "python" or (
        source.path == old.path and source.path and not reader.files(missing_ok=True)
    ):
        return stored
    if (old.reading, old.drop) != (source.reading, source.drop):
        return reader.columns()
    pinned = msgspec.json.decode(LoadState.of(loaded).sources[name].pinned, type=Pinned | None)
    return stored | reader.columns(pinned)


def sparse_snapshots(
    connection: Connection, model_file: ModelFile, star: Star, loaded: Snapshot
) -> Iterator[str]:
    """A note for each balance that is read on one date, although many members have no row on most dates."""
    for measure in star.measures.values():
        rules = {node.over_time for node in walk(measure.formula) if isinstance(node, Aggregate)}
        fact = loaded.star.facts.get(measure.fact or "")
        if not (rules & {"last", "first"} and fact and fact.date_role):
            continue
        dated = [
            link.column for link in fact.links.values() if loaded.star.dimensions[link.dimension].is_calendar
        ]
        member = [link.column for link in fact.links.values() if link.column not in dated]
        if not member:
            continue
        date = identifier(fact.links[fact.date_role].column)
        rows = f"SELECT DISTINCT {date}, {identifiers(member)} FROM ({loaded.select(fact.table)})"
        # A member can be missed only between its own first and last dates.
        [(present, expected)] = connection.execute(
            f"SELECT sum(dates), sum(span) FROM (SELECT count(*) AS dates, max(_nth) - min(_nth) + 1 AS span "
            f"FROM ({rows}) JOIN (SELECT {date}, row_number() OVER (ORDER BY {date}) AS _nth "
            f"FROM (SELECT DISTINCT {date} FROM ({rows})) WHERE {date} <> {UNKNOWN_KEY}) USING ({date}) "
            f"GROUP BY {identifiers(member)})"
        ).fetchall()
        if expected and present < _SPARSE * expected:
            place = ("facts", fact.name, "measures", measure.name, "over_time")
            yield (
                f"{model_file.location(place)}: The snapshots of {fact.name} are sparse: a member has a row on "
                f"{present / expected:.0%} of the dates, so {measure.name} leaves out the rest. If a row is "
                "written only when a balance changes, use `over_time: last_known`."
            )
