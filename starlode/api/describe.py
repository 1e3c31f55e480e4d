"""What there is to ask: measures, levels and members."""

from collections.abc import Iterator
from pathlib import Path

from starlode.api.project import read_model
from starlode.cube.binding.measures import facts_of
from starlode.cube.catalog import SUBTREE, Catalog
from starlode.cube.cube import Cube
from starlode.cube.levels import Level, keys_of
from starlode.cube.rendering.groups import column
from starlode.cube.rendering.ordering import member_order
from starlode.cube.rendering.render import Rendered, member_sql
from starlode.cube.rendering.statement import clause, select
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.quoting import identifier
from starlode.warehouse.results.result import Field, Result
from starlode.warehouse.star.star import UNKNOWN_KEY, StarMeasure
from starlode.warehouse.text import counted

_FIELDS = ("kind", "name", "facts", "details")
_EXAMPLES = 3

_Row = tuple[str, str, str, str]


def describe(project: Path, cube: Cube | None, name: str | None) -> Result:
    """Everything; or what belongs to a fact, dimension or measure; or a level's members.

    Before the first load there is no `cube`, and so no members.
    """
    catalog = cube.catalog if cube else _unloaded(project)
    if name is None:
        return Result.of(
            _everything(catalog), _FIELDS, ["`starlode describe DIMENSION` or `LEVEL` shows members."]
        )
    if measure := catalog.find_measure(name):
        return Result.of([_measure(catalog, measure)], _FIELDS)
    facts = {fact.casefold(): fact for fact in catalog.star.facts}
    if fact := facts.get(name.casefold()):
        return Result.of([row for row in _everything(catalog) if fact in row[2].split(", ")], _FIELDS)
    level = catalog.find_level(name)
    if level is None:
        known = [*catalog.star.facts, *catalog.star.measures, *catalog.level_names(name)]
        raise UsageError(f"There is nothing called {name!r} to describe.", hint=suggest(name, known))
    if cube is None:
        raise UsageError("Nothing is loaded yet, so there are no members.", hint="Run `starlode load`.")
    return (
        _dimension(cube, level.owner) if level.name == level.owner else cube.result(_members(catalog, level))
    )


def _unloaded(project: Path) -> Catalog:
    model_file, star = read_model(project)
    return Catalog(model_file.model, star, {})


def _everything(catalog: Catalog) -> Iterator[_Row]:
    for name, fact in catalog.star.facts.items():
        table = catalog.tables.get(fact.table)
        span = catalog.span(name, fact.date_role) if fact.date_role else None
        details = [
            counted(table.rows, "row") if table else "not loaded",
            *([f"{span[0]} to {span[1]}"] if span else []),
        ]
        yield "fact", name, name, ", ".join(details)
    for measure in catalog.star.measures.values():
        yield _measure(catalog, measure)
    for level in sorted(
        catalog.levels.values(), key=lambda level: [*catalog.roles, *catalog.star.facts].index(level.owner)
    ):
        facts = ", ".join(f for f in catalog.star.facts if all(catalog.has(f, key) for key in level.keys))
        if level.name == level.owner:
            paths = (
                " > ".join(key.column for key in keys) for keys in catalog.hierarchies(level.owner).values()
            )
            own = "each member with all under it" if level.owner.endswith(SUBTREE) else "; ".join(paths)
            yield "dimension", level.name, facts, own
        elif not level.owner.endswith(SUBTREE):
            yield "level", level.name, facts, ""
    for name, condition in catalog.model.filters.items():
        yield "filter", f"@{name}", "", condition
    for name, query in catalog.model.queries.items():
        yield (
            "query",
            f"@{name}",
            "",
            ", ".join(query.measures) + "".join(f" by {n}" for n in query.by + query.columns),
        )


def _measure(catalog: Catalog, measure: StarMeasure) -> _Row:
    rule = catalog.model.facts[measure.fact].measures[measure.name].over_time if measure.fact else None
    details = measure.sql + (f", over time: {rule}" if rule else "")
    details += f" ({measure.description})" if measure.description else ""
    return "measure", measure.name, ", ".join(facts_of(catalog, [measure.formula])), details


def _dimension(cube: Cube, role: str) -> Result:
    """Each level of a role, with its number of members and the first few."""
    rows = []
    for level in cube.catalog.levels.values():
        if level.owner == role:
            members = _members(cube.catalog, level)
            name = identifier(level.outputs[0].name)
            sql = f"SELECT CAST({name} AS VARCHAR), count(*) OVER () FROM ({members.sql}) LIMIT {_EXAMPLES}"
            first = cube.engine.rows(sql, members.tables)
            rows.append((level.name, first[0][1] if first else 0, ", ".join(text or "" for text, _ in first)))
    return Result.of(rows, ["level", Field("members", "measure"), "first"])


def _members(catalog: Catalog, level: Level) -> Rendered:
    path = catalog.path(level)
    keys, table = keys_of(path), catalog.table_of(level.owner)
    dimension = catalog.roles.get(level.owner)
    members = select(
        [f"{identifier(key.column)} AS {column(key)}" for key in keys],
        f"FROM {identifier(table)}",
        f"WHERE {identifier(dimension.key_column)} <> {UNKNOWN_KEY}" if dimension else "",
        distinct=True,
    )
    outputs = [output for step in path for output in step.outputs]
    sql = select(
        [f"{member_sql(catalog, output, 'cells')} AS {identifier(output.name)}" for output in outputs],
        f"FROM ({members}) AS cells",
        clause("ORDER BY", member_order(catalog, keys)),
    )
    return Rendered(sql, frozenset([table]), tuple(Field(output.name, "level") for output in outputs))
