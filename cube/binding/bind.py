"""Bind: from a `Query` to a `BoundQuery`, or to an error that names what is wrong with it."""

from collections.abc import Collection, Iterable, Sequence

import msgspec

from starlode.cube.binding.conditions import ConditionBinder
from starlode.cube.binding.measures import MeasureBinder, Scope, facts_of, format_of, parse_measure
from starlode.cube.binding.members import Members
from starlode.cube.bound import BoundQuery, Condition, Measure, Order, Pick, leaves
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Key, Level, keys_of
from starlode.cube.query import Query
from starlode.warehouse.errors import UsageError
from starlode.warehouse.quoting import qualified
from starlode.warehouse.results.result import ROLLED_UP

MAX_KEYS = 40


def bind(query: Query, catalog: Catalog, members: Members) -> BoundQuery:
    _check_options(query)
    rows, columns, per = bind_axes(catalog, query)
    formulas = [parse_measure(catalog, text) for text in query.measures]
    conditions = ConditionBinder(catalog, members, facts_of(catalog, [formula for _, formula in formulas]))
    where = tuple(condition for text in query.where for condition in conditions.bind(text))
    binder = MeasureBinder(conditions, [key for condition in where for key in condition.keys])
    scope = Scope(rows + columns, keys_of(columns))

    measures = []
    for name, formula in dict.fromkeys(formulas):
        measures.append(Measure(name, binder.bind(formula, scope), format_of(catalog, formula)))
        binder.aliases.setdefault(name.casefold(), formula)
    having = tuple(binder.bind(parse_measure(catalog, text)[1], scope) for text in query.having)
    order = tuple(_order(catalog, binder, text, scope) for text in query.sort)
    if query.top and not order:
        order = (Order(measures[0].value, descending=True),)
    rows, columns = (tuple(_with_parent(level, binder.parents) for level in axis) for axis in (rows, columns))
    picks = tuple(_pick(catalog, binder, text, f"picked_{n}", where) for n, text in enumerate(query.keep, 1))

    bound = BoundQuery(
        measures=tuple(measures),
        rows=rows,
        columns=columns,
        conditions=(
            *where,
            *(listed_in(p.name, p.keys, text) for p, text in zip(picks, query.keep, strict=True)),
        ),
        picks=picks,
        having=having,
        order=order,
        top=query.top,
        per=per,
        other=query.other,
        totals=query.totals and bool(rows or columns),
        show_empty=query.show_empty,
        whole_periods=query.whole_periods,
    )
    _check_columns(bound)
    return msgspec.structs.replace(bound, notes=tuple(_notes(catalog, bound, conditions.facts)))


def bind_axes(catalog: Catalog, query: Query) -> tuple[tuple[Level, ...], tuple[Level, ...], int]:
    """The levels down the side and across the top, each after its ancestors; and how many `per` takes."""
    by, across, per = (
        [catalog.level(name) for name in names] for names in (query.by, query.columns, query.per)
    )
    beside = keys_of(by + across)
    for level in across:
        if level in by:
            raise UsageError(f"{level.name} cannot be both down the side and across the top.")
    down = [step for level in by for step in catalog.path(level, beside) if step not in across]
    within = [step for level in per for step in catalog.path(level, beside) if step not in across]
    for level in per:
        if level not in down:
            raise UsageError(
                f"--per {level.name} needs that level down the side.", hint=f"Add --by {level.name}."
            )
    rows = _without_repeats([*within, *down], ())
    columns = _without_repeats([step for level in across for step in catalog.path(level, beside)], rows)
    if query.top and len(rows) == len(_without_repeats(within, ())):
        raise UsageError(
            "--top needs a level to choose members of.", hint="Add one with --by, beside any --per."
        )
    return rows, columns, len(_without_repeats(within, ()))


def listed_in(table: str, keys: Sequence[Key], text: str, *, negated: bool = False) -> Condition:
    """Rows whose keys are those of a row of `table`, which the statement defines."""
    tests = [
        part for key in keys for part in (" AND ", f"{qualified(table, key.name)} IS NOT DISTINCT FROM ", key)
    ]
    return Condition(
        (f"{'NOT ' if negated else ''}EXISTS (SELECT 1 FROM {table} WHERE ", *tests[1:], ")"), text
    )


def _without_repeats(levels: Iterable[Level], before: Sequence[Level]) -> tuple[Level, ...]:
    """A level that tells no more members apart is only more columns of the one before it."""
    kept: list[Level] = []
    for level in levels:
        named = {output.name for other in (*before, *kept) for output in other.outputs}
        outputs = tuple(output for output in level.outputs if output.name not in named)
        if not set(level.keys) <= set(keys_of([*before, *kept])) or (outputs and not kept):
            kept.append(Level(level.name, level.keys, outputs))
        elif outputs:
            kept[-1] = Level(kept[-1].name, kept[-1].keys, kept[-1].outputs + outputs)
    return tuple(kept)


def _with_parent(level: Level, parents: dict[Key, Key]) -> Level:
    parent = parents.get(level.keys[0])
    return Level(level.name, (*level.keys, parent), level.outputs) if parent else level


def _order(catalog: Catalog, binder: MeasureBinder, text: str, scope: Scope) -> Order:
    descending = text.strip().startswith("-")
    text = text.strip().removeprefix("-").removeprefix("+")
    is_measure = text.casefold() in binder.aliases or catalog.find_measure(text)
    if not is_measure and (level := catalog.find_level(text)):
        if not set(level.keys) <= set(keys_of(scope.levels)):
            raise UsageError(f"Cannot sort by {level.name}, which the query does not show.")
        return Order(level, descending)
    return Order(binder.bind(parse_measure(catalog, text, binder.aliases)[1], scope), descending)


def _pick(
    catalog: Catalog, binder: MeasureBinder, text: str, name: str, where: tuple[Condition, ...]
) -> Pick:
    level, colon, test = text.partition(":")
    if not colon or not test.strip():
        raise UsageError(f"Cannot read --keep {text!r}.", hint='Write it like "customer: revenue > 1000".')
    levels = tuple(catalog.path(catalog.level(level)))
    binder.parents = {}
    value = binder.bind(parse_measure(catalog, test)[1], Scope(levels))
    return Pick(name, keys_of([_with_parent(level, binder.parents) for level in levels]), value, where)


def _check_options(query: Query) -> None:
    if not query.measures:
        raise UsageError("A query needs at least one measure.", hint="`starlode describe` lists them.")
    if query.top is not None and not 1 <= query.top < 2**62:
        raise UsageError(f"--top cannot be {query.top}.", hint="Give the number of rows to keep.")
    if query.per and query.top is None:
        raise UsageError("--per goes with --top.", hint="Add --top with the number of rows to keep in each.")
    if query.other and not (query.by and (query.top or query.having)):
        raise UsageError("--other gathers the rows of --by that --top or --having leave out.")


def _check_columns(query: BoundQuery) -> None:
    if len(query.keys) > MAX_KEYS:
        raise UsageError(f"A query may have at most {MAX_KEYS} levels, ancestors included.")
    if not any(leaf for value in query.values for leaf in leaves(value)):
        raise UsageError("A query needs a measure of some fact.", hint="`starlode describe` lists them.")
    names = [output.name for level in query.rows + query.columns for output in level.outputs]
    taken = {name.casefold() for name in (*names, *([ROLLED_UP] if query.totals or query.other else []))}
    for measure in query.measures:
        if measure.name.casefold() in taken:
            raise UsageError(
                f"Two columns would be called {measure.name!r}.", hint="Rename one with `as NAME`."
            )
        taken.add(measure.name.casefold())


def _notes(catalog: Catalog, query: BoundQuery, facts: Collection[str]) -> Iterable[str]:
    if query.totals and (query.top or query.having) and not query.other:
        yield f"Totals cover all rows, also those that {'--top' if query.top else '--having'} leaves out."
    for condition in query.conditions:
        role = condition.keys[0].owner
        for fact in facts if condition.spans else ():
            span = catalog.span(fact, role) if role in catalog.links[fact] else None
            if span and not any(first <= span[1] and span[0] <= last for first, last in condition.spans):
                yield f"{condition.text} is outside {fact}, whose {role} runs from {span[0]} to {span[1]}."
