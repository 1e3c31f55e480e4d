"""Finding hierarchies: chains of columns in which each one determines the one above.

A member of a hierarchy is its whole path, so a level that only nearly determines the next (two cities
called Richmond) keeps every total right. That is why near dependencies are good enough here.
"""

from collections.abc import Sequence

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.kinds import Kind
from starlode.etl.drafting.labels import is_grouping, is_name_part, is_place, place_rank, qualifier
from starlode.etl.drafting.table import Column, Table

MAX_HIERARCHIES = 3
FEW_ROWS = 30  # on fewer nothing is beyond chance, so a name such as `category` is taken at its word

Chain = tuple[Column, ...]  # from the coarsest


def find_hierarchies(table: Table, columns: Sequence[Column]) -> list[Chain]:
    """The longest chain, then any that start from another level."""
    levels = _without_synonyms(table, [column for column in columns if _can_be_level(column)])
    sizes = {column: _size(column, levels) for column in levels}
    levels.sort(key=sizes.__getitem__)
    parents = {
        child: _parents(table, child, [column for column in levels if sizes[column] < sizes[child]])
        for child in levels
    }
    found: list[Chain] = []
    covered: set[Column] = set()

    def worth(chain: Chain) -> tuple[int, int, int]:
        ranked = sum(place_rank(column) is not None for column in chain)
        return len(set(chain) - covered), len(chain), ranked + sum(map(is_grouping, chain))

    while len(found) < MAX_HIERARCHIES:
        best: dict[Column, Chain] = {}
        for child in levels:
            best[child] = max(
                ((*best[parent], child) for parent in parents[child]), key=worth, default=(child,)
            )
        branches = (chain for chain in best.values() if len(chain) > 1 and chain[0] not in covered)
        chain = max(branches, key=worth, default=())
        if not chain:
            break
        found.append(chain)
        covered |= set(chain)
    return found


def are_synonyms(table: Table, one: Column, other: Column) -> bool:
    """Whether two columns pair off value for value, as a code and its name do."""
    dependency = one.values.distinct == other.values.distinct and table.dependencies.of(one.name).get(
        other.name
    )
    return bool(dependency and dependency.holds())


def _can_be_level(column: Column) -> bool:
    if column.kind is not Kind.LEVEL or not column.values.is_text or is_name_part(column):
        return False
    if column.terms[-1].startswith("desc") and not is_grouping(column):
        return False
    is_filled = column.values.filled >= column.values.rows / 2
    return place_rank(column) is not None or (is_filled and (column.values.distinct > 1 or is_place(column)))


def _without_synonyms(table: Table, columns: list[Column]) -> list[Column]:
    kept: list[Column] = []
    for column in sorted(columns, key=lambda c: (not is_grouping(c), not known.NAME.among(c.terms))):
        if not any(
            are_synonyms(table, column, other) and not _lies_in(column, other) and not _lies_in(other, column)
            for other in kept
        ):
            kept.append(column)
    return kept


def _lies_in(child: Column, parent: Column) -> bool:
    """Whether their names settle it, as for a city and a country."""
    inner, outer = place_rank(child), place_rank(parent)
    return inner is not None and outer is not None and outer < inner and qualifier(child) == qualifier(parent)


def _size(column: Column, levels: list[Column]) -> tuple[int, int]:
    """An order in which every parent comes before its children, even with fewer states than countries."""
    rank = place_rank(column) or 0
    outer = [other for other in levels if rank and _lies_in(column, other)]
    return max(level.values.distinct for level in (column, *outer)), rank


def _parents(table: Table, child: Column, coarser: list[Column]) -> list[Column]:
    sure, near = [], []
    is_ranked = place_rank(child) is not None
    for parent in coarser:
        if is_ranked and place_rank(parent) is not None:
            sure += [parent] if _lies_in(child, parent) else []
            continue
        dependency = table.dependencies.of(child.name).get(parent.name)
        if dependency is None:
            continue
        if is_grouping(child) and is_grouping(parent) and is_place(child) == is_place(parent):
            sure += [parent] if dependency.is_exact or dependency.holds(0.75) else []
        elif is_place(child) or is_place(parent):
            # Many things happen to lie in one place each, and few of them are places.
            sure += [parent] if is_place(child) and dependency.holds() and parent.values.distinct > 2 else []
        elif dependency.holds() or (is_grouping(parent) and dependency.is_exact and table.rows < FEW_ROWS):
            sure.append(parent)
        elif dependency.holds(0.85) and child.origin == parent.origin:
            near.append(parent)
    return sure or near
