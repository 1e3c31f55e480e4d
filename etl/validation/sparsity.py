"""Balances that are read on one date, although most dates have rows for only some members."""

from collections.abc import Iterator

from starlode.warehouse.connection import Connection
from starlode.warehouse.model.model import ModelFile
from starlode.warehouse.quoting import identifier
from starlode.warehouse.star.formula import Aggregate, walk
from starlode.warehouse.star.star import UNKNOWN_KEY, FactTable, Star, StarMeasure
from starlode.warehouse.store.snapshot import Snapshot

_SPARSE = 0.8


def balances(star: Star) -> list[StarMeasure]:
    """The measures that take a period's first or last date."""
    return [
        measure
        for measure in star.measures.values()
        if any(isinstance(n, Aggregate) and n.over_time in ("first", "last") for n in walk(measure.formula))
    ]


def sparse_snapshots(connection: Connection, model_file: ModelFile, snapshot: Snapshot) -> Iterator[str]:
    for measure in balances(snapshot.star):
        fact = snapshot.star.facts[measure.fact or ""]
        if (share := _coverage(connection, snapshot, fact)) < _SPARSE:
            place = ("facts", fact.name, "measures", measure.name, "over_time")
            yield (
                f"{model_file.location(place)}: The snapshots of {fact.name} are sparse: members have a row "
                f"on {share:.0%} of the dates, and {measure.name} leaves them out on the rest. If a row is "
                "written only when a balance changes, use `over_time: last_known`."
            )


def _coverage(connection: Connection, snapshot: Snapshot, fact: FactTable) -> float:
    """The share of the fact's dates, from each member's first, on which that member has a row."""
    date = identifier(fact.links[fact.date_role or ""].column)
    joins, member = "", []
    for number, link in enumerate(fact.links.values()):
        dimension = snapshot.star.dimensions[link.dimension]
        if dimension.tracked and not link.bridge:  # all versions are one member
            joins += (
                f" JOIN ({snapshot.select(dimension.table)}) AS d{number} "
                f"ON d{number}.{identifier(dimension.key_column)} = f.{identifier(link.column)}"
            )
            member += [f"d{number}.{identifier(column)}" for column in dimension.business_key]
        elif not dimension.is_calendar:
            member.append(f"f.{identifier(link.column)}")
    member = member or [f"f.{identifier(column)}" for column in fact.attributes]
    [(share,)] = connection.execute(
        f"WITH counts AS (SELECT DISTINCT f.{date} AS day, hash({', '.join(member) or 0}) AS member "
        f"FROM ({snapshot.select(fact.table)}) AS f{joins} WHERE f.{date} <> {UNKNOWN_KEY}), "
        "days AS (SELECT day, row_number() OVER (ORDER BY day DESC) AS to_end FROM counts GROUP BY day) "
        "SELECT sum(present) / sum(expected) FROM (SELECT count(*) AS present, max(to_end) AS expected "
        "FROM counts JOIN days USING (day) GROUP BY member)"
    ).fetchall()
    return 1.0 if share is None else float(share)
