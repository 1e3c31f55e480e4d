"""Route: give each branch the smallest aggregate that answers it exactly."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec

from starlode.cube.bound import Balance, Condition, Leaf
from starlode.cube.catalog import Catalog
from starlode.cube.functions import FUNCTIONS, MERGES
from starlode.cube.levels import Key
from starlode.cube.plan import Branch, Cells, Plan, Source, state_column

Aggregates = Mapping[str, Sequence[Source]]  # by fact, smallest first

_STATE = re.compile(rf"({'|'.join(MERGES)})\(.+\)")


def route(plan: Plan, catalog: Catalog, aggregates: Aggregates) -> Plan:
    def routed(cells: Cells) -> Cells:
        return msgspec.structs.replace(
            cells,
            branches=tuple(
                _route(branch, catalog, aggregates.get(branch.fact, ())) for branch in cells.branches
            ),
            nested=tuple((node, routed(inner)) for node, inner in cells.nested),
        )

    if not aggregates:
        return plan
    other = routed(plan.other) if plan.other else None
    return Plan(query=plan.query, cells=routed(plan.cells), picks=tuple(map(routed, plan.picks)), other=other)


def needs(branch: Branch, catalog: Catalog) -> list[tuple[str, ...]] | str:
    """What a table must hold to answer `branch`, each need as the columns that meet it; or why none can."""
    if branch.periods and Balance("last_known") in branch.periods.frame.steps:
        return "a balance is carried forward row by row"
    links = catalog.links[branch.fact]
    found: list[tuple[str, ...]] = []
    for key in _keys(branch):
        if key.owner != branch.fact:
            found.append((Key(key.owner, key.column).name, links[key.owner].column))
        elif is_storable_name(key.column, links):
            found.append((key.column,))
        else:
            return f"{key.column} means something else in an aggregate"
    found += [(links[bridged.role].column,) for bridged in branch.bridges]
    if cut := branch.periods:
        month = [Key(cut.frame.role, "month").name] if cut.by_month else []
        found.append((*month, links[cut.frame.role].column))
    for leaf in branch.leaves:
        function = FUNCTIONS[leaf.function]
        has_values = function.ignores_repeats and is_storable_name(leaf.column or "", links)
        values = [leaf.column] if leaf.column and has_values else []
        if not function.states and not values:
            return f"{leaf.function} needs every row"
        found += [(state_column(state, leaf.column), *values) for state in function.states] or [tuple(values)]
    return list(dict.fromkeys(found))


def is_storable_name(column: str, roles: Iterable[str]) -> bool:
    """Whether an aggregate can tell this column of a fact from a level, `a.b`, and a state, `sum(a)`."""
    name = column.casefold()
    return not name.startswith(tuple(f"{role.casefold()}." for role in roles)) and not _STATE.fullmatch(name)


def row_filters(branch: Branch, leaf: Leaf) -> list[Condition]:
    """A leaf's filters, less those that a bridge applies."""
    return [c for c in leaf.filters if not any(c in bridged.conditions for bridged in branch.bridges)]


def _keys(branch: Branch) -> Iterator[Key]:
    yield from branch.keys
    for condition in (*branch.conditions, *(c for leaf in branch.leaves for c in row_filters(branch, leaf))):
        yield from condition.keys


def _route(branch: Branch, catalog: Catalog, sources: Sequence[Source]) -> Branch:
    wanted = needs(branch, catalog)
    passed_over: list[tuple[str, str]] = []
    for source in sources:
        reason = wanted if isinstance(wanted, str) else _why_not(source, branch, wanted)
        if reason is None:
            return msgspec.structs.replace(branch, source=source, passed_over=tuple(passed_over))
        passed_over.append((source.table, reason))
    return msgspec.structs.replace(branch, passed_over=tuple(passed_over))


def _why_not(source: Source, branch: Branch, wanted: Sequence[tuple[str, ...]]) -> str | None:
    if source.signed and any(leaf.function in ("min", "max") for leaf in branch.leaves):
        return "it still lists members whose facts are gone"
    columns = source.columns or frozenset()
    return next((f"it lacks {need[0]}" for need in wanted if columns.isdisjoint(need)), None)
