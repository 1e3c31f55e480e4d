"""Split: from a bound query to one branch for each fact and each way of reading it.

Facts are never joined to each other. Every branch gives rows of one shape, which are stacked and regrouped.
"""

import datetime as dt
from collections.abc import Iterable, Sequence

from starlode.cube import periods
from starlode.cube.binding.bind import MAX_KEYS, listed_in
from starlode.cube.binding.frames import chooses_days
from starlode.cube.bound import (
    Above,
    BoundQuery,
    Condition,
    Extend,
    Frame,
    Grouping,
    Leaf,
    Nested,
    Restrict,
    Shift,
    Value,
    operands,
)
from starlode.cube.catalog import Catalog
from starlode.cube.functions import FUNCTIONS
from starlode.cube.levels import Key, Level, keys_of
from starlode.cube.plan import TOP_ROWS, Branch, Bridged, Cells, Periods, Plan, Source
from starlode.warehouse.errors import UsageError
from starlode.warehouse.star import calendar

MAX_YEARS = 200  # that a time function or a balance may range over
MAX_BRANCHES = 200

_BY_MONTH = {"month", *calendar.COARSER["month"]}


def split(query: BoundQuery, catalog: Catalog) -> Plan:
    splitter = Splitter(catalog, query.whole_periods)
    groupings = query.shown()
    if query.columns and any(not isinstance(order.by, Level) for order in query.order):
        groupings.append(query.grouping(len(query.rows), 0))  # rows are sorted by their totals
    cells = splitter.cells(
        query.values, query.keys, groupings, query.conditions, masked=query.other, show_empty=query.show_empty
    )
    other = None
    if query.other:
        rest = listed_in(TOP_ROWS, keys_of(query.rows), "--other", negated=True)
        values = [measure.value for measure in query.measures]
        other = splitter.cells(
            values, query.keys, query.shown(query.per), (*query.conditions, rest), other=True
        )
    picks = tuple(splitter.cells([p.test], p.keys, [frozenset(p.keys)], p.conditions) for p in query.picks)
    return Plan(query=query, cells=cells, picks=picks, other=other)


class Splitter:
    def __init__(self, catalog: Catalog, whole_periods: bool = False) -> None:
        self._catalog = catalog
        self._whole_periods = whole_periods
        self._branches = 0

    def cells(
        self,
        values: Sequence[Value],
        keys: tuple[Key, ...],
        groupings: Iterable[Grouping],
        conditions: tuple[Condition, ...],
        *,
        masked: bool = False,
        show_empty: bool = False,
        other: bool = False,
        only_with_facts: bool = False,
    ) -> Cells:
        """The cells that `values` need. Those of the `other` row look up their totals among the main ones."""
        if len(keys) > MAX_KEYS + 20:
            raise UsageError("These formulas cut the cells by too many levels.")
        own = list(dict.fromkeys(groupings))
        needed = dict.fromkeys(own)
        inputs: dict[Leaf | Nested, None] = {}
        for value in values:
            _gather(value, own, {} if other else needed, inputs)
        readings: dict[tuple[object, ...], list[Leaf]] = {}
        nested = []
        for node in inputs:
            if isinstance(node, Leaf):
                readings.setdefault(self._reading(node), []).append(node)
            else:
                finer = [grouping | set(node.keys) for grouping in needed]
                all_keys = tuple(dict.fromkeys(keys + node.keys))
                inner = self.cells(
                    [node.operand], all_keys, finer, conditions, masked=True, only_with_facts=True
                )
                nested.append((node, inner))
        return Cells(
            keys=keys,
            groupings=tuple(needed),
            branches=tuple(self.branch(same[0].fact, same, keys, conditions) for same in readings.values()),
            nested=tuple(nested),
            masked=masked or other or len(needed) > 1,
            only_with_facts=only_with_facts or other,
            all_members=conditions if show_empty and keys else None,
        )

    def branch(
        self, fact: str, leaves: Sequence[Leaf], keys: Sequence[Key], conditions: Sequence[Condition]
    ) -> Branch:
        """Each key and condition goes to the periods, to a bridge, or to the fact's rows."""
        self._branches += 1
        if self._branches > MAX_BRANCHES:
            raise UsageError(f"These formulas would read the facts over {MAX_BRANCHES} times.")
        filters = [condition for leaf in leaves for condition in leaf.filters]
        self._check_levels(fact, [*keys, *(key for c in (*conditions, *filters) for key in c.keys)])
        conditions = [*conditions, *(self._bridge_filters(leaves[0]) if leaves else ())]
        frame = leaves[0].frame if leaves else None
        cut = None
        if frame:
            chosen = tuple(c for c in conditions if chooses_days(frame, c))
            cut = self._periods(fact, frame, tuple(filter(frame.governs, keys)), chosen)
        owners = dict.fromkeys([*(key.owner for key in keys), *(k.owner for c in conditions for k in c.keys)])
        bridges = tuple(
            self._bridged(role, keys, conditions) for role in owners if self._is_bridged(fact, role)
        )
        parts: list[Periods | Bridged] = [*bridges, *([cut] if cut else [])]
        table = self._catalog.star.facts[fact].table
        return Branch(
            fact=fact,
            leaves=tuple(leaves),
            keys=tuple(key for key in keys if not any(key in part.keys for part in parts)),
            conditions=tuple(c for c in conditions if not any(c in part.conditions for part in parts)),
            periods=cut,
            bridges=bridges,
            source=Source(table=table, rows=self._catalog.tables[table].rows if self._catalog.tables else 0),
        )

    def _reading(self, leaf: Leaf) -> tuple[object, ...]:
        """Leaves share a branch if they read the same rows, and all or none of them need every one."""
        function = FUNCTIONS[leaf.function]
        return (
            leaf.fact,
            leaf.frame,
            self._bridge_filters(leaf),
            bool(function.states or function.ignores_repeats),
        )

    def _bridge_filters(self, leaf: Leaf) -> tuple[Condition, ...]:
        return tuple(c for c in leaf.filters if any(self._is_bridged(leaf.fact, owner) for owner in c.owners))

    def _is_bridged(self, fact: str, owner: str) -> bool:
        link = self._catalog.links[fact].get(owner)
        return bool(link and link.bridge)

    def _check_levels(self, fact: str, keys: Iterable[Key]) -> None:
        for key in keys:
            if not self._catalog.has(fact, key):
                link = self._catalog.links[fact].get(key.owner)
                hint = (
                    f"It has {key.owner} only at a coarser grain."
                    if link
                    else f"Its dimensions are: {', '.join(self._catalog.star.facts[fact].links) or 'none'}."
                )
                raise UsageError(f"The fact {fact!r} does not have the level {key.name}.", hint=hint)

    def _bridged(self, role: str, keys: Sequence[Key], conditions: Sequence[Condition]) -> Bridged:
        own = tuple(condition for condition in conditions if role in condition.owners)
        for condition in own:
            if condition.owners != {role}:
                raise UsageError(
                    f"{condition.text!r} ties {role}, of which a row has several members, to other levels.",
                    hint=f"Give {role} a condition of its own.",
                )
        return Bridged(role=role, keys=tuple(key for key in keys if key.owner == role), conditions=own)

    def _periods(
        self, fact: str, frame: Frame, keys: tuple[Key, ...], conditions: tuple[Condition, ...]
    ) -> Periods:
        first, last = self._catalog.span(fact, frame.role) or (dt.date(2000, 1, 1), dt.date(2000, 1, 1))
        start, end, named_from = day_range(self._catalog, frame.role, (first, last), keys, conditions)
        if end.year - start.year > MAX_YEARS:
            raise UsageError(
                f"{frame.role} runs from {start} to {end}, but time functions and balances take {MAX_YEARS} years.",
                hint=f"Choose the years, as in --where {frame.role}.year=2010..2020.",
            )
        restricted = [step.condition for step in frame.steps if isinstance(step, Restrict)]
        levels = {key.column for key in (*keys, *(key for c in (*conditions, *restricted) for key in c.keys))}
        last_month = periods.period_of(last, "month")
        may_cut_month = last != last_month[1] and end >= last_month[0]
        return Periods(
            frame=frame,
            keys=keys,
            conditions=conditions,
            first=first,
            last=last,
            start=start,
            end=end,
            named_from=named_from,
            whole=self._whole_periods,
            by_month=levels <= _BY_MONTH
            and self._catalog.has(fact, Key(frame.role, "month"))
            and all(_keeps_months(step, may_cut_month) for step in frame.steps),
        )


def day_range(
    catalog: Catalog, role: str, span: periods.Span, keys: Iterable[Key], conditions: Iterable[Condition]
) -> tuple[dt.date, dt.date, dt.date | None]:
    """The days that cells are made of, given those with facts; and the day from which later ones are shown.

    They run to the end of the last period shown. A condition may name later periods, but `year=2011`
    does not name the months of 2011 that are still to come.
    """
    fiscal_year_start = catalog.roles[role].fiscal_year_start

    def end_of_last(key: Key) -> dt.date:
        return periods.period_of(span[1], periods.CYCLES.get(key.column, key.column), fiscal_year_start)[1]

    limits = [(c.keys[0], min(c.spans)[0], max(c.spans)[1]) for c in conditions if c.spans]
    start = max([span[0], *(first for _, first, _ in limits)])
    named = [(key, last) for key, _, last in limits if last < dt.date.max]
    if not named:
        return start, max([span[1], *map(end_of_last, keys)]), None
    covered = min(end_of_last(key) for key, _ in named)
    return start, min(last for _, last in named), covered + dt.timedelta(covered < dt.date.max)


def _keeps_months(step: object, may_cut_month: bool) -> bool:
    match step:
        case Shift():
            return step.unit in periods.MONTHS and not may_cut_month
        case Extend():
            return (step.unit is None or step.unit in periods.MONTHS) and not step.trailing
    return isinstance(step, Restrict)


def _gather(
    value: Value, groupings: list[Grouping], needed: dict[Grouping, None], inputs: dict[Leaf | Nested, None]
) -> None:
    """Note the inputs of `value`, and the further groupings in which it looks them up."""
    if isinstance(value, Leaf | Nested):
        inputs[value] = None
    if isinstance(value, Above):
        groupings = list(dict.fromkeys(map(value.grouping, groupings)))
        needed.update(dict.fromkeys(groupings))
    for operand in operands(value):
        _gather(operand, groupings, needed, inputs)
