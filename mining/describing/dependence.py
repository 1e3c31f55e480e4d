"""How much less the lines of one order or invoice tell than as many independent rows would."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from starlode.mining.observing.attributes import Attribute, Observations, columns_of
from starlode.mining.observing.values import Array, floats, members_of
from starlode.warehouse.quoting import identifiers

_ROWS_READ = 20_000  # the first, among which the lines of a document lie together


def design_effects(rows: Observations, attributes: Sequence[Attribute]) -> dict[str, float]:
    """For each attribute, the factor by which its shares or its mean vary more for that (Kish, 1965)."""
    if rows.document is None:
        return {each.name: 1 for each in attributes}
    read = [rows.document, *attributes]
    table = rows.select(read, identifiers(columns_of(read)), f"LIMIT {_ROWS_READ}").to_arrow_table()
    members = members_of(table, rows.document)
    documents = np.where(members.codes < len(members), members.codes, len(members) + np.arange(len(table)))
    return {
        each.name: _of_number(documents, floats(table[each.column]))
        if each.is_number
        else _of_level(documents, members_of(table, each).codes)
        for each in attributes
    }


def _of_number(documents: Array, values: Array) -> float:
    is_known = ~np.isnan(values)
    gaps = values[is_known] - values[is_known].mean() if is_known.any() else values[is_known]
    return _ratio((np.bincount(documents[is_known], gaps) ** 2).sum(), gaps @ gaps)


def _of_level(documents: Array, codes: Array) -> float:
    """The same, summed over the members' indicators."""
    shares, sizes = np.bincount(codes) / len(codes), np.bincount(documents)
    _, together = np.unique(documents * len(shares) + codes, return_counts=True)
    chance = shares @ shares
    by_document = together @ together - 2 * shares[codes] @ sizes[documents] + chance * (sizes @ sizes)
    return _ratio(by_document, len(codes) * (1 - chance))


def _ratio(by_document: Any, by_row: Any) -> float:
    return max(1.0, float(by_document / by_row)) if by_row > 0 else 1.0
