"""Checking a model against its sources without loading them."""

import tempfile
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from starlode.etl.feeds.order import parse_queries, sources_read
from starlode.etl.load import load
from starlode.etl.run import Options
from starlode.etl.validation.bind import problems_of
from starlode.etl.validation.glance import glance
from starlode.etl.validation.sparsity import balances, sparse_snapshots
from starlode.warehouse.connection import Connection
from starlode.warehouse.errors import DataError, StarlodeError
from starlode.warehouse.model.model import ModelFile
from starlode.warehouse.star.star import Star
from starlode.warehouse.store.snapshot import Snapshot
from starlode.warehouse.store.store import Store
from starlode.warehouse.text import counted, printable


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
    seen = glance(connection, model_file, star, loaded)
    if not seen.is_certain:
        seen = glance(connection, model_file, star, loaded, whole=True)
    seen.problems.raise_any()
    if errors := seen.unreadable:
        raise errors[0] if len(errors) == 1 else DataError("\n".join(map(str, errors)))
    notes = [f"{name} is a Python table, so its uses are checked when it is loaded." for name in seen.unseen]
    if balances(star):
        notes += _sparse(connection, model_file, star, loaded)
    return Checked(star, len(model_file.model.sources), tuple(notes))


def _sparse(connection: Connection, model_file: ModelFile, star: Star, loaded: Snapshot | None) -> list[str]:
    """Only the rows can tell. If the warehouse lacks them, they are tried out in a temporary folder."""
    if loaded and loaded.star == star:
        return list(sparse_snapshots(connection, model_file, loaded))
    model_file, star = _narrowed(model_file, star, {measure.fact for measure in balances(star)})
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)).begin() as draft:
        try:
            tables = load(draft, model_file, star, Options(dry_run=True)).tables
        except StarlodeError:
            return []  # faults in the rows are for the load to report
        return list(sparse_snapshots(connection, model_file, draft.snapshot(model_file.model, star, tables)))


def _narrowed(model_file: ModelFile, star: Star, facts: Collection[str | None]) -> tuple[ModelFile, Star]:
    """Without the other facts, and the sources that only those need."""
    model = model_file.model
    kept = {name: fact for name, fact in model.facts.items() if name in facts}
    bridges = [role.bridge for fact in kept.values() for role in fact.dimensions.values() if role.bridge]
    needed = [*(d.source for d in model.dimensions.values()), *(f.source for f in kept.values())]
    needed += [bridge.source for bridge in bridges]
    queries = [name for name, source in model.sources.items() if source.sql]
    reads = sources_read(model, parse_queries(model_file, queries, problems_of(model_file)))
    for name in needed:  # which grows meanwhile
        needed += [other for other in reads.get(name or "", ()) if other not in needed]
    sources = {name: source for name, source in model.sources.items() if name in needed}
    return (
        replace(model_file, model=structs.replace(model, sources=sources, facts=kept)),
        structs.replace(star, facts={name: star.facts[name] for name in kept}),
    )
