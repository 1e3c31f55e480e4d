"""One branch as a SELECT of its cells.

A plain branch is one GROUP BY. With totals, periods or bridges a row goes to several cells, so the
fact is first grouped as finely as needed, and those fewer rows are spread and merged.
"""

from collections.abc import Mapping, Sequence

from starlode.cube.bound import Condition, Leaf
from starlode.cube.functions import FUNCTIONS, MERGES, finish
from starlode.cube.levels import Key
from starlode.cube.plan import Branch, Cells
from starlode.cube.rendering.bridges import spread_over_members
from starlode.cube.rendering.carrying import carry_totals, in_each_month
from starlode.cube.rendering.groups import column, group, is_one_of
from starlode.cube.rendering.periods import COMPARABLE, SNAPSHOTS, PeriodSpread, spread_over_periods
from starlode.cube.rendering.scans import Scan, Spread
from starlode.cube.rendering.statement import MASK, Statement, aliased, clause, select
from starlode.cube.route import row_filters
from starlode.warehouse.quoting import qualified
from starlode.warehouse.star.star import WEIGHT_COLUMN


class Reading:
    """A branch's rows, and the tables that spread them over cells."""

    def __init__(
        self,
        statement: Statement,
        branch: Branch,
        cells: Cells,
        more: Sequence[Condition] = (),
        *,
        summed_up: bool = False,
    ) -> None:
        """With `summed_up`, the rows are grouped before they are spread."""
        self._statement, self._branch, self._summed_up = statement, branch, summed_up
        self._conditions = (*branch.conditions, *more)
        self.scan = scan = Scan(statement, branch)
        self.periods: PeriodSpread | None = None
        if branch.periods:
            self.periods = spread_over_periods(statement, scan, branch.periods, cells, summed_up=summed_up)
        bridges = {b.role: spread_over_members(statement, scan, b, cells) for b in branch.bridges}
        self.spreads: list[Spread] = [*([self.periods] if self.periods else []), *bridges.values()]
        links = statement.catalog.links[branch.fact]
        self.weights = [f"{s.table}.{WEIGHT_COLUMN}" for role, s in bridges.items() if links[role].weighted]

    def parts(self, leaf: Leaf) -> list[str]:
        """The SQL of a leaf's states over these rows or, if it has none, of its values."""
        scan, states = self.scan, FUNCTIONS[leaf.function].states
        if not states:
            return [self.value(leaf)]
        return [scan.state(state, leaf.column, self._test(leaf)) for state in states]

    def value(self, leaf: Leaf) -> str:
        """The SQL of a leaf's argument in one row: empty where its filters reject the row."""
        test, value = self._test(leaf), self.scan.own(leaf.column) if leaf.column else "1"
        return f"CASE WHEN {test} THEN {value} END" if test else value

    def _test(self, leaf: Leaf) -> str:
        return " AND ".join(map(self.scan.condition, row_filters(self._branch, leaf)))

    def clauses(self) -> str:
        return self.scan.clauses(self._conditions, [self.periods.limit] if self.periods else [])

    def spread(self, columns: Mapping[str, str], merges: Mapping[str, str] | None = None) -> str:
        """FROM and joins in which `facts` has `columns` and the branch's keys, beside each spread's.

        `merges` has the aggregate that merges each column, where they are states.
        """
        statement, branch = self._statement, self._branch
        named = {column(key): self.scan.key(key) for key in branch.keys}
        for spread in self.spreads:
            named |= spread.reads
        listed = [aliased(sql, name) for name, sql in (named | dict(columns)).items()]
        rows = select(listed, self.clauses(), self.scan.group_by_all() if self._summed_up else "")
        table = statement.row_step(f"rows_{branch.fact}", rows)
        if self.periods and self.periods.running and branch.periods:
            series = [name for name in (*named, *(() if merges else columns)) if name != "_date"]
            start = statement.catalog.roles[branch.periods.frame.role].fiscal_year_start
            table = carry_totals(statement, table, series, merges or {}, self.periods.running, start)
        if self.periods and self.periods.in_months:
            table = in_each_month(statement, table, self.periods.table)
        lines = [f"FROM {table} AS facts", *(f"JOIN {s.table} ON {s.match}" for s in self.spreads)]
        return "\n".join([*lines, *([f"WHERE {branch.of_cells.sql(self.key)}"] if branch.of_cells else [])])

    def key(self, key: Key) -> str:
        """A key's SQL once the rows are spread."""
        return qualified(next((s.table for s in self.spreads if key in s.keys), "facts"), key.name)


def leaf_column(statement: Statement, leaf: Leaf) -> str:
    return statement.name(f"{leaf.function}_{leaf.column or 'rows'}", leaf)


def render_branch(statement: Statement, branch: Branch, cells: Cells) -> tuple[str, PeriodSpread | None]:
    functions = [FUNCTIONS[leaf.function] for leaf in branch.leaves]
    summed_up = all(function.states or function.ignores_repeats for function in functions)
    reading = Reading(statement, branch, cells, summed_up=summed_up)
    if reading.spreads or len(cells.groupings) > 1 or branch.source.signed:
        return _merged(statement, reading, branch, cells), reading.periods
    groups = group(cells, {key: reading.scan.key(key) for key in branch.keys})
    values = []
    for leaf in branch.leaves:
        sql = finish(leaf.function, reading.parts(leaf), leaf.kind, leaf.fraction)
        values.append(f"{sql} AS {leaf_column(statement, leaf)}")
    mask = [f"{groups.mask} AS {MASK}"] if cells.masked else []
    having = "HAVING count(*) > 0" if cells.may_lack_facts else ""
    return select([*mask, *groups.columns, *values], reading.clauses(), groups.clause, having), None


def _merged(statement: Statement, reading: Reading, branch: Branch, cells: Cells) -> str:
    parts: dict[str, str] = {}
    merges: dict[str, str] = {}
    values = []
    for leaf in branch.leaves:
        names = [parts.setdefault(sql, f"part_{len(parts) + 1}") for sql in reading.parts(leaf)]
        merges |= zip(names, map(MERGES.__getitem__, FUNCTIONS[leaf.function].states), strict=False)
        values.append(f"{_merge(leaf, names, reading)} AS {leaf_column(statement, leaf)}")
    source = reading.spread({name: sql for sql, name in parts.items()}, merges)

    spread_keys = {key: reading.key(key) for spread in reading.spreads for key in spread.keys}
    masks = [f"{spread.table}.{MASK}" for spread in reading.spreads if spread.keys]
    groups = group(cells, {key: reading.key(key) for key in branch.keys}, [*masks, *spread_keys.values()])
    mask = " + ".join([*masks, groups.mask])
    having = ["count(*) > 0"] if cells.may_lack_facts or (reading.periods and not cells.keys) else []
    if masks and cells.masked:  # the spreads' groupings combine in more ways than are wanted
        having.append(is_one_of(map(cells.mask, cells.groupings), mask))
    keys = [*groups.columns, *(aliased(sql, column(key)) for key, sql in spread_keys.items())]
    return select(
        [*([f"{mask} AS {MASK}"] if cells.masked else []), *keys, *values],
        source,
        groups.clause,
        clause("HAVING", having, " AND "),
    )


def _merge(leaf: Leaf, parts: Sequence[str], reading: Reading) -> str:
    weights = reading.weights if leaf.function == "sum" else []
    states = FUNCTIONS[leaf.function].states
    merged = [
        f"{MERGES[state]}({' * '.join([f'facts.{part}', *weights])})"
        for state, part in zip(states, parts, strict=False)
    ]
    sql = finish(
        leaf.function, merged or [f"facts.{parts[0]}"], "DOUBLE" if weights else leaf.kind, leaf.fraction
    )
    if reading.periods and leaf.frame:
        if leaf.frame.balance == "average":
            sql = f"{sql} / any_value({reading.periods.table}.{SNAPSHOTS})"
        if leaf.as_base:
            sql = f"CASE WHEN bool_and({reading.periods.table}.{COMPARABLE}) THEN {sql} END"
    return sql
