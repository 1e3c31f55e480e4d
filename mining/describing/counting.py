"""Counting rows by member, in SQL."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from starlode.mining.observing.attributes import Attribute, Observations, columns_of
from starlode.mining.observing.values import Array, Members, floats, members_of
from starlode.warehouse.quoting import identifiers


def groups_of(attributes: Sequence[Attribute]) -> list[list[Attribute]]:
    """One scan serves all attributes of a dimension, which have no more combinations than it has rows."""
    groups: dict[str, list[Attribute]] = {}
    for attribute in attributes:
        groups.setdefault(attribute.group or attribute.name, []).append(attribute)
    return list(groups.values())


def grouped(rows: Observations, by: Sequence[Attribute], sums: str, of: Sequence[Attribute] = ()) -> pa.Table:
    """The columns of `by`, then `sums` over the attributes `of`."""
    columns = identifiers(columns_of(by))
    return rows.select([*by, *of], f"{columns}, {sums}", f"GROUP BY {columns}").to_arrow_table()


def count_members(
    rows: Observations, attributes: Sequence[Attribute]
) -> Iterator[tuple[Attribute, Members, Array]]:
    """Each attribute with its members and their rows, the unknown member's last."""
    for group in groups_of(attributes):
        table = grouped(rows, group, "count(*)")
        counts = floats(table.column(table.num_columns - 1))
        for attribute in group:
            members = members_of(table, attribute)
            yield attribute, members, members.total(counts)
