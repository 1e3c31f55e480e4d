"""Split: from a bound query to one branch for each fact and each way of reading it.

Facts are never joined to each other. Every branch gives rows of one shape, to be stacked and regrouped.
"""

import datetime as dt
from collections.abc import Iterable, Sequence

import msgspec

from starlode.cube.binding.bind import MAX_KEYS, listed_in
from starlode.cube.binding.frames import chooses_days
from starlode.cube.bound import (
    Above,
    BoundQuery,
    Condition,
    Frame,
    Grouping,
    Leaf,
    Nested,
    Restrict,
    Value,
    operands,
)
from starlode.cube.catalog import Catalog
from starlode.cube.days import cell_days, reads_whole_months
from starlode.cube.functions import FUNCTIONS
from starlode.cube.levels import Key, Level, keys_of
from starlode.cube.plan import TOP_ROWS, Branch, Bridged, Cells, Periods, Plan, Source
from starlode.warehouse.errors import UsageError

MAX_YEARS = 200  # that a time function or a balance may range over
MAX_BRANCHES = 200

_NO_DAY = dt.date(2000, 1, 1)  # stands for the dates of facts that have none


def split(query: BoundQuery, catalog: Catalog) -> Plan:
    splitter = Splitter(catalog, query.facts, whole_periods=query.whole_periods)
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
        other = splitter.cells(values, query.keys, query.shown(query.per), query.conditions, rest=rest)
    return Plan(query=query, cells=cells, picks=splitter.picks(query), other=other)


class Splitter:
    def __init__(self, catalog: Catalog, facts: Sequence[str] = (), *, whole_periods: bool = False) -> None:
        self._catalog = catalog
        self._facts = facts  # of the whole query, whose periods run to the last day of any of them
        self._whole_periods = whole_periods
        self._branches = 0

    def picks(self, query: BoundQuery) -> tuple[Cells, ...]:
        return tuple(self.cells([p.test], p.keys, [frozenset(p.keys)], p.conditions) for p in query.picks)

    def cells(
        self,
        values: Sequence[Value],
        keys: tuple[Key, ...],
        groupings: Iterable[Grouping],
        conditions: tuple[Condition, ...],
        *,
        masked: bool = False,
        show_empty: bool = False,
        rest: Condition | None = None,
    ) -> Cells:
        """The cells that `values` need. With `rest`, only of what the "Other" rows gather."""
        if len(keys) > MAX_KEYS + 20:
            raise UsageError("These formulas cut the cells by too many levels.")
        own = list(dict.fromkeys(groupings))
        needed = dict.fromkeys(own)
        inputs: dict[Leaf | Nested, None] = {}
        for value in values:
            _gather(value, own, needed, inputs)
        if rest and not masked:  # totals that leave an "Other" row are found among the main cells
            needed = {grouping: None for grouping in needed if grouping >= own[0] & set(rest.keys)}
        readings: dict[tuple[object, ...], list[Leaf]] = {}
        nested = []
        for node in inputs:
            if isinstance(node, Leaf):
                readings.setdefault(self._reading(node), []).append(node)
            else:
                finer = [grouping | set(node.keys) for grouping in needed]
                all_keys = tuple(dict.fromkeys(keys + node.keys))
                inner = self.cells([node.operand], all_keys, finer, conditions, masked=True, rest=rest)
                nested.append((node, inner))
        kept = frozenset.intersection(*needed)
        return Cells(
            keys=keys,
            groupings=tuple(needed),
            branches=tuple(
                self._of_rest(same, keys, conditions, rest, kept)
                if rest
                else self.branch(same[0].fact, same, keys, conditions)
                for same in readings.values()
            ),
            nested=tuple(nested),
            masked=masked or bool(rest) or len(needed) > 1,
            all_members=conditions if show_empty and keys else None,
        )

    def branch(
        self,
        fact: str,
        leaves: Sequence[Leaf],
        keys: Sequence[Key],
        conditions: Sequence[Condition],
        shown: Sequence[Key] = (),
    ) -> Branch:
        """Each key and condition goes to the periods, to a bridge, or to the fact's rows.

        `shown` has the query's keys, where the branch is grouped by others.
        """
        self._branches += 1
        if self._branches > MAX_BRANCHES:
            raise UsageError(f"These formulas would read the facts over {MAX_BRANCHES} times.")
        frame = leaves[0].frame if leaves else None
        conditions = [*conditions, *(frame.conditions if frame else ())]
        tested = [*conditions, *(condition for leaf in leaves for condition in leaf.filters)]
        tested += [step.condition for step in frame.steps if isinstance(step, Restrict)] if frame else []
        self._check_levels(fact, [*keys, *(key for condition in tested for key in condition.keys)])
        conditions += self._bridge_filters(leaves[0]) if leaves else ()
        cut = self._periods(fact, frame, keys, conditions, shown) if frame else None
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

    def _of_rest(
        self,
        leaves: Sequence[Leaf],
        keys: Sequence[Key],
        conditions: Sequence[Condition],
        rest: Condition,
        kept: Grouping,
    ) -> Branch:
        """A row that goes to several of the cells gathered must still count once in their "Other" row."""
        fact, frame = leaves[0].fact, leaves[0].frame
        spread = [k for k in rest.keys if self._is_bridged(fact, k.owner) or (frame and frame.governs(k))]
        if not spread or (spread == rest.keys and len(rest.owners) == 1):
            return self.branch(fact, leaves, keys, [*conditions, rest])
        if gathered := [key.owner for key in spread if key not in kept]:
            raise UsageError(
                f"--other cannot gather rows by {gathered[0]} and other levels at once, "
                "since these measures read one fact for several of its members.",
                hint=f"Give the level of {gathered[0]} as --per too, or as --columns.",
            )
        return msgspec.structs.replace(self.branch(fact, leaves, keys, conditions), of_cells=rest)

    def _reading(self, leaf: Leaf) -> tuple[object, ...]:
        """Leaves share a branch if they read the same rows, and these can be summed up in the same way."""
        function = FUNCTIONS[leaf.function]
        kept = "states" if function.states else "distinct values" if function.ignores_repeats else "rows"
        if kept == "distinct values" and not leaf.frame:
            kept = "states"  # they are carried from day to day in different ways, but can be grouped as one
        return leaf.fact, leaf.frame, self._bridge_filters(leaf), kept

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
        self,
        fact: str,
        frame: Frame,
        keys: Sequence[Key],
        conditions: Sequence[Condition],
        shown: Sequence[Key],
    ) -> Periods:
        catalog, role = self._catalog, frame.role
        own = tuple(filter(frame.governs, keys))
        first, last = frame.span or (_NO_DAY, _NO_DAY)
        horizon = max([last, *(catalog.joint_span(self._facts, role) or ())])
        chosen = tuple(condition for condition in conditions if chooses_days(frame, condition))
        days = cell_days(catalog, role, (first, horizon), [*own, *filter(frame.governs, shown)], chosen)
        if days.end.year - days.start.year > MAX_YEARS:
            raise UsageError(
                f"{role} runs from {days.start} to {days.end}, "
                f"but time functions and balances take at most {MAX_YEARS} years.",
                hint=f"Choose the years, as in --where {role}.year=2010..2020.",
            )
        return Periods(
            frame=frame,
            keys=own,
            days=days,
            first=first,
            last=last,
            whole=self._whole_periods,
            by_month=catalog.has(fact, Key(role, "month")) and reads_whole_months(frame, own, days, last),
        )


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
