"""What users may read: never the sources' copies, the aggregates or a column that starts with `_`."""

from collections.abc import Iterable

from starlode.warehouse.quoting import identifier, qualified
from starlode.warehouse.star.calendar import COARSER
from starlode.warehouse.star.star import FactTable
from starlode.warehouse.store.manifest import Manifest, Table


def public_tables(manifest: Manifest) -> dict[str, Table]:
    """The star's tables, dimensions first, and then the saved results whose names the star has not taken."""
    taken = star_names(manifest)
    return {
        **{name: manifest.tables[name] for name in manifest.star.tables()},
        **{name: saved.table for name, saved in manifest.saved.items() if name.casefold() not in taken},
    }


def star_names(manifest: Manifest) -> set[str]:
    return {name.casefold() for name in (*manifest.star.tables(), *manifest.star.facts)}


def fact_views(manifest: Manifest) -> dict[str, str]:
    """For each fact, a SELECT over the public tables that has one row for each of its rows."""
    return {name: _joined(fact, manifest) for name, fact in manifest.star.facts.items()}


def distinct_names(names: Iterable[str]) -> list[str]:
    """`names`, with a number after any that SQL would take for an earlier one."""
    chosen: dict[str, str] = {}
    for name in names:
        candidate, number = name, 1
        while candidate.casefold() in chosen:
            number += 1
            candidate = f"{name}_{number}"
        chosen[candidate.casefold()] = candidate
    return list(chosen.values())


def _joined(fact: FactTable, manifest: Manifest) -> str:
    columns = [(name, qualified(fact.table, name)) for name in manifest.tables[fact.table].public_columns]
    joins = []
    for role, link in fact.links.items():
        if link.bridge:
            continue  # joining it would repeat rows, and every sum would be too large
        dimension = manifest.star.dimensions[link.dimension]
        # A budget by month has no day, although its key is that of the month's first.
        known = (link.grain, *COARSER[link.grain]) if link.grain else dimension.attributes
        columns += [
            (f"{role}_{name}", qualified(role, name)) for name in dimension.attributes if name in known
        ]
        joins.append(
            f"JOIN {identifier(dimension.table)} AS {identifier(role)} "
            f"ON {qualified(role, dimension.key_column)} = {qualified(fact.table, link.column)}"
        )
    names = distinct_names(name for name, _ in columns)
    selected = ", ".join(
        f"{sql} AS {identifier(name)}" for name, (_, sql) in zip(names, columns, strict=True)
    )
    return " ".join([f"SELECT {selected} FROM {identifier(fact.table)}", *joins])
