"""A SELECT with MEASURE(): the cube computes its groups, and the rest of it works on those rows."""

from collections.abc import Sequence
from itertools import pairwise

import msgspec
from sqlglot import exp

from starlode.cube import periods
from starlode.cube.binding.conditions import ConditionBinder
from starlode.cube.binding.measures import MeasureBinder, Scope, facts_of, parse_measure
from starlode.cube.bound import Condition, Leaf, leaves
from starlode.cube.cube import Cube
from starlode.cube.levels import Key, Level
from starlode.cube.sql.calendar import in_levels, level_of
from starlode.cube.sql.cells import CellTable, TableSql, condition_of
from starlode.cube.sql.clauses import later_nodes, replace_nodes, resolved
from starlode.cube.sql.grouping_sets import grouping_sets
from starlode.cube.sql.nodes import (
    has_only,
    is_aggregate,
    is_measure,
    is_row_wise,
    key_of,
    keys_in,
    without_filter,
)
from starlode.cube.sql.rows import FactRows
from starlode.warehouse.errors import UsageError
from starlode.warehouse.expressions import DIALECT, tokenize
from starlode.warehouse.star import formula as f
from starlode.warehouse.star.parse_formula import AGGREGATES

MISPLACED = "MEASURE() can stand only in the select list, HAVING, QUALIFY and ORDER BY."

_FUNCTIONS: dict[type[exp.Expr], str] = {
    exp.Sum: "sum",
    exp.Count: "count",
    exp.Min: "min",
    exp.Max: "max",
    exp.Avg: "avg",
    exp.Median: "median",
}


_BEFORE_BRACKETS = """abs ceil floor round trunc sign sqrt exp ln log power greatest least coalesce nullif if
cast decimal numeric lower upper filter where and or not in between case when then else"""


def with_measures(select: exp.Select, rows: FactRows, cube: Cube, table_sql: TableSql) -> exp.Select:
    select = resolved(select, rows, cube.catalog)
    return _Measured(select, rows, cube, CellTable(cube, table_sql)).rewrite()


class _Measured:
    def __init__(self, select: exp.Select, rows: FactRows, cube: Cube, cells: CellTable) -> None:
        self._select, self._rows, self._catalog, self._cells = select, rows, cube.catalog, cells
        self._formulas = {
            node.copy(): self._formula(node) for node in later_nodes(select) if is_measure(node)
        }
        facts = facts_of(cube.catalog, list(self._formulas.values()))
        self._members = ConditionBinder(cube.catalog, cube.members, facts)
        self._conditions = [self._condition(in_levels(test.copy(), cube.catalog)) for test in rows.conditions]
        self._binder = MeasureBinder(self._members, [key for c in self._conditions for key in c.keys])
        self._sets = [[item.copy() for item in items] for items in grouping_sets(select)]
        self._groups = {item: self._key(item) for items in self._sets for item in items if keys_in(item)}
        keys = sorted(
            dict.fromkeys(self._groups.values()), key=lambda k: self._catalog.hierarchy_of(k).index(k)
        )
        self._implied: list[tuple[Key, Key]] = []  # a key of the groups, and one that follows from it
        self._scope = Scope(tuple(map(Level.of, keys)))
        for key in keys:
            cells.key(key)

    def rewrite(self) -> exp.Select:
        select, cells = self._select, self._cells
        by_constants = any(self._sets) and not self._groups and not select.args["group"].args.get("all")
        select.set("group", None)
        replace_nodes(select, self._from_cells)
        self._implied += self._binder.parents.items()  # the periods that share() looks up
        for _, parent in self._implied:
            cells.key(parent)
        sets = [{self._groups[item] for item in items if item in self._groups} for items in self._sets]
        groupings = [
            frozenset(keys | {other for key, other in self._implied if key in keys}) for keys in sets
        ]
        if len(sets) > 1 and (len(set(groupings)) < len(sets) or len(self._scope.levels) < len(self._groups)):
            raise UsageError("With MEASURE(), no two grouping sets may come to the same levels.")
        tests = [having.pop().this] if (having := select.args.get("having")) else []
        if by_constants:  # without keys there is a cell even over no facts, which is no group
            tests.append(cells.value(Leaf(self._rows.fact, "count", None, "")) > 0)
        self._check_dates()
        plan = cells.plan(groupings, self._conditions)
        cells.become_source(select, plan, groupings)
        return select.where(*tests, copy=False)

    def _formula(self, call: exp.Expr) -> f.Formula:
        match call.expressions:
            case [exp.Column() as column]:
                return f.MeasureName(column.name)
            case [exp.Literal() as text] if text.is_string:
                _check_functions(text.name)
                return parse_measure(self._catalog, text.name)[1]
        raise UsageError(
            "MEASURE() takes the name of a measure, or a formula in quotes.",
            hint="For example MEASURE(revenue) or MEASURE('growth(revenue, year)').",
        )

    def _condition(self, test: exp.Expr) -> Condition:
        """One that names periods says which, so that it shows the cells that the same --where would."""
        if any(map(is_measure, test.walk())):
            raise UsageError(MISPLACED)
        condition, key = condition_of(test), key_of(test.this) if isinstance(test, exp.Predicate) else None
        if not key or not self._catalog.is_calendar(key.owner) or key.column not in periods.PERIODS:
            return condition
        values = [node.this if isinstance(node, exp.Cast) else node for node in test.iter_expressions()][1:]
        if not all(isinstance(value, exp.Literal) for value in values):
            return condition
        start = self._catalog.roles[key.owner].fiscal_year_start
        for value in values:  # the cube would also read a spelling that equals no member
            span = periods.parse_period(value.name, key.column, start)
            if not span or str(periods.label(span[0], key.column, start)) != value.name:
                return condition
        bare = test.transform(lambda node: node.this if isinstance(node, exp.Cast) else node)
        try:
            [bound] = self._members.bind(bare.sql(DIALECT))
        except UsageError:
            return condition
        return msgspec.structs.replace(condition, spans=bound.spans)

    def _key(self, item: exp.Expr) -> Key:
        return level_of(item, self._catalog) or self._computed(item, "group by")

    def _computed(self, item: exp.Expr, verb: str) -> Key:
        owners = {key.owner for key in keys_in(item)} or {self._rows.fact}
        if len(owners) > 1 or not all(key_of(column) for column in item.find_all(exp.Column)):
            raise UsageError(
                f"Beside MEASURE(), cannot {verb} {item.sql(DIALECT)}: it needs one table's columns.",
                hint="Use the columns themselves, or make it an attribute or a measure in the model.",
            )
        return self._cells.computed(owners.pop(), item)

    def _from_cells(self, node: exp.Expr) -> exp.Expr | None:
        if is_aggregate(node):
            return self._aggregate(*without_filter(node))
        if isinstance(node, exp.Grouping):
            return self._grouping(node.expressions)
        if node in self._groups and not level_of(node, self._catalog):
            return self._cells.key(self._groups[node])
        if is_measure(node):
            raise UsageError("MEASURE() cannot take OVER.", hint="Write sum(MEASURE(m)) OVER (...).")
        if (key := key_of(node)) and key not in self._groups.values():
            if self._catalog.is_calendar(key.owner) and Key(key.owner, "day") in self._groups.values():
                self._implied.append((Key(key.owner, "day"), key))
                return self._cells.key(key)
            raise UsageError(f"The column {key.name} must appear in the GROUP BY clause, or be aggregated.")
        return self._cells.key(key) if key else None

    def _grouping(self, items: Sequence[exp.Expr]) -> exp.Expr:
        bits: exp.Expr = exp.convert(0)
        for item in items:
            if item.unnest() not in self._groups:
                raise UsageError("The arguments of GROUPING() must appear in the GROUP BY clause.")
            bits = bits * 2 + self._cells.is_totalled(self._groups[item.unnest()])
        return exp.cast(bits, exp.DType.BIGINT)

    def _aggregate(self, call: exp.Expr, test: exp.Expr | None) -> exp.Expr:
        filters = (self._condition(test.unnest()),) if test else ()
        scope = self._scope.but(around=self._scope.around.with_filters(filters))
        if is_measure(call):
            return self._cells.value(self._binder.bind(self._formulas[call], scope))
        function, argument = _FUNCTIONS.get(type(call)), call.this or exp.Star()
        if function == "count" and isinstance(argument, exp.Distinct) and len(argument.expressions) == 1:
            function, argument = "count_distinct", argument.expressions[0]
        is_whole_row = isinstance(argument, exp.Star)
        if (
            not function
            or self._rows.is_bridged
            or not has_only(call, {"this", "big_int"})
            or isinstance(argument, exp.Distinct | exp.Order)
            or not (is_whole_row or is_row_wise(argument))
            or any(key.owner != self._rows.fact for key in keys_in(argument))
        ):
            raise UsageError(
                f"{call.sql(DIALECT)} cannot stand beside MEASURE().",
                hint="These can: sum, count, min, max, avg and median of the fact's own columns.",
            )
        key = None if is_whole_row else key_of(argument) or self._computed(argument, "aggregate")
        kind = self._catalog.type_of(key) if key and function == "median" else ""
        value = self._cells.value(
            Leaf(self._rows.fact, function, key.column if key else None, kind, filters=filters)
        )
        # Another fact's measure may make a cell in which this fact has no rows.
        return (
            exp.Coalesce(this=value, expressions=[exp.convert(0)]) if isinstance(call, exp.Count) else value
        )

    def _check_dates(self) -> None:
        """A balance or a time function makes its periods from the calendar, so it has to know the levels."""
        used = [*self._cells.keys, *(key for condition in self._conditions for key in condition.keys)]
        for leaf in (leaf for value in self._cells.values for leaf in leaves(value)):
            if not leaf.frame:
                continue
            role = leaf.frame.role
            own = Key(leaf.fact, self._catalog.links[leaf.fact][role].column)
            for key in (*used, *(key for condition in leaf.filters for key in condition.keys)):
                if key == own or (key.owner == role and key.column not in self._catalog.roles[role].columns):
                    raise UsageError(
                        f"A balance or a time function needs {role} by the levels of its calendar.",
                        hint=f"Use a column such as {role}_month, or date_trunc() or extract() of the day.",
                    )


def _check_functions(formula: str) -> None:
    """A formula was a mere string when its statement was checked, so it may call only what is harmless."""
    allowed = {*f.FUNCTIONS, *AGGREGATES, *_BEFORE_BRACKETS.split()}
    for word, following in pairwise(token.text for token in tokenize(formula)):
        if following == "(" and any(map(str.isalnum, word)) and word.lower() not in allowed:
            raise UsageError(
                f"The function {word} is not available inside MEASURE().", hint="Apply it outside."
            )
