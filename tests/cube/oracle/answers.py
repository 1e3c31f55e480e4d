"""The oracle: the answer that docs/queries.md, formulas.md and time.md promise, in plain Python.

It shares no code with the planner.
"""

import itertools
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cmp_to_key

from tests.cube.oracle import questions as q
from tests.cube.oracle.cells import Cell, OneOf, Rows, levels_of
from tests.cube.oracle.days import DAY
from tests.cube.oracle.empty import all_members
from tests.cube.oracle.levels import DATE_ROLES, LABELLED, name_of, path_of, role_of
from tests.cube.oracle.readings import Readings
from tests.cube.oracle.rows import Facts, place
from tests.cube.oracle.timeline import Timeline
from tests.cube.oracle.values import Values

CALENDARS = [
    ["year", "quarter", "month", "day"],
    ["fiscal_year", "fiscal_quarter", "month", "day"],
    ["week", "day"],
]


@dataclass(frozen=True)
class Line:
    """One row of an answer: `shown` has what a flat format does, by column."""

    cell: Cell
    shown: dict


class Oracle:
    def __init__(self, star):
        self.rows = Rows(Facts(star))
        self.timelines = {role: Timeline(self.rows, role) for role in DATE_ROLES}

    def answer(self, question):
        self.rows.grouped.cache_clear()
        return _Table(self, self._with_dates(question, q.facts_of(*question.measures))).lines()

    def _with_dates(self, part, facts):
        """`part` with each `latest` spelt as a range."""
        if isinstance(part, q.Latest):
            timeline, level = self.timelines[part.role], f"{part.role}.{part.unit}"
            first = last = timeline.span(*facts)[1]
            for _ in range(part.count - 1):
                first = timeline.period(first, part.unit)[0] - DAY
            return q.Between(level, *(self.rows.facts.dates(part.role, day)[level] for day in (first, last)))
        if isinstance(part, tuple):
            return tuple(self._with_dates(one, facts) for one in part)
        if is_dataclass(part):
            return replace(
                part, **{f.name: self._with_dates(getattr(part, f.name), facts) for f in fields(part)}
            )
        return part


class _Table:
    def __init__(self, oracle, question):
        self._oracle, self._question = oracle, question
        self._per = tuple(level for level in path_of(*question.per) if level not in question.columns)
        down = (*self._per, *path_of(*question.by))
        self._down = tuple(dict.fromkeys(level for level in down if level not in question.columns))
        self._across = tuple(level for level in path_of(*question.columns) if level not in self._down)
        self._sort = question.sort or (((0, True),) if question.top else ())
        self._parents = self._lone_parents()
        readings = Readings(oracle.rows, oracle.timelines, question, question.where)
        kept = []
        for level, test in question.keep:
            values = Values(oracle, readings, (test,), path_of(level))
            cells = values.cells(Cell((), question.where), path_of(level))
            passed = [tuple(one for _, one in cell.members) for cell in cells if values.value(test, cell)]
            kept.append(OneOf(path_of(level), frozenset(passed)))
        self._whole = Cell((), question.where + tuple(kept))
        down, across = self._keys(self._down), self._keys(self._across)
        facts = q.facts_of(*question.measures, *question.having)
        empty = (
            all_members(oracle, down + across, self._whole.conditions, facts) if question.show_empty else ()
        )
        self._values = Values(oracle, readings, question.measures, down, across, question.having, empty)

    def lines(self):
        question, down = self._question, self._down
        cells = self._cells(self._whole, down + self._across) if down + self._across else [self._whole]
        details = [cell for cell in cells if all(self._values.value(test, cell) for test in question.having)]
        if question.top:
            details = self._top(details)
        others = []
        if question.other:
            keys = self._keys(down)
            shown = frozenset(tuple(one for _, one in cell.only(keys).members) for cell in details)
            rest = replace(self._whole, left_out=OneOf(keys, shown, negated=True))
            for across in self._prefixes(self._across):
                others += self._values.cells(rest, self._keys(self._per + across))
        totals = []
        for levels in (
            rows + columns for rows in self._prefixes(down) for columns in self._prefixes(self._across)
        ):
            if levels != down + self._across:
                covered = {cell.only(self._keys(levels)) for cell in details + others}
                is_cut = levels and (question.top or question.having)
                totals += [cell for cell in self._cells(self._whole, levels) if cell in covered or not is_cut]
        return [self._line(cell) for cell in sorted(details + others + totals, key=cmp_to_key(self._compare))]

    def _lone_parents(self):
        """For a period shown alone, the level above it, where a share of the parent needs that."""
        shown, parents = self._down + self._across, {}
        filtered = {level for condition in self._question.where for level in levels_of(condition)}
        for part in itertools.chain(*map(q.parts, self._question.measures)):
            own = [level for level in shown if isinstance(part, q.Share) and role_of(level) == part.role]
            if len(own) == 1 and part.role in DATE_ROLES:
                paths = [
                    [f"{part.role}.{name}" for name in path] for path in CALENDARS if name_of(own[0]) in path
                ]
                path = max(paths, key=lambda path: len(filtered.intersection(path)), default=own)
                parents[own[0]] = tuple(path[: path.index(own[0])][-1:])
        return parents

    def _keys(self, levels):
        return tuple(key for level in levels for key in (level, *self._parents.get(level, ())))

    def _prefixes(self, levels):
        return [levels[:count] for count in range(len(levels) + 1)] if self._question.totals else [levels]

    def _cells(self, whole, levels):
        return self._values.cells(whole, self._keys(levels))

    def _top(self, cells):
        rows = {cell.only(self._keys(self._down)) for cell in cells}
        groups = {}
        for row in sorted(rows, key=cmp_to_key(lambda a, b: self._compare_flat(a, b, self._down))):
            groups.setdefault(row.only(self._per), []).append(row)
        top = {row for group in groups.values() for row in group[: self._question.top]}
        return [cell for cell in cells if cell.only(self._keys(self._down)) in top]

    def _compare(self, a, b):
        down, per = self._down, self._per
        if self._question.totals:
            order = 0
            for count, level in enumerate(down, 1):
                order = order or _order(*(_standing(cell, level) for cell in (a, b)))
                if not order and level in a.levels:
                    order = self._compare_flat(a, b, (level,), down[:count] if level not in per else None)
        else:
            order = self._compare_flat(a, b, per, None) or _order(bool(a.left_out), bool(b.left_out))
            order = order or (0 if a.left_out else self._compare_flat(a, b, down))
        for level in self._across:
            order = order or _order(level not in a.levels, level not in b.levels)
            order = order or (self._compare_flat(a, b, (level,), None) if level in a.levels else 0)
        return order

    def _compare_flat(self, a, b, levels, totalled=...):
        """By `--sort`, with measures as in the cells that keep `totalled`, and then by `levels`."""
        totalled = levels if totalled is ... else totalled
        for by, downwards in (*self._sort, *((level, False) for level in levels)):
            if by in levels:
                order = _order_members(by, dict(a.members)[by], dict(b.members)[by], downwards)
            elif isinstance(by, int) and totalled is not None:
                order = _order_values(*(self._sort_value(by, cell, totalled) for cell in (a, b)), downwards)
            else:
                continue
            if order:
                return order
        return 0

    def _sort_value(self, place, cell, levels):
        total = cell.only(self._keys(levels))
        is_there = self._values.exists(total)
        return self._values.value(self._question.measures[place], total) if is_there else None

    def _line(self, cell):
        members, shown, totalled = dict(cell.members), {}, []
        for level in self._down + self._across:
            outputs = {level: members.get(level)}
            if level in LABELLED:
                label, key = members.get(level, (None, None))
                outputs = {
                    level: label or (None if key is None else str(key)),
                    f"{level}.{LABELLED[level]}": key,
                }
            shown |= outputs
            totalled += [] if level in members else outputs
        shown |= {f"m{n}": self._values.value(one, cell) for n, one in enumerate(self._question.measures)}
        shown["partial"] = self._values.is_partial(cell)
        shown["rolled_up"] = ", ".join(totalled + ["other"] * bool(cell.left_out))
        return Line(cell, shown)


def _standing(cell, level):
    """A level's members come first, then the Other row, then their total."""
    return 0 if level in cell.levels else 1 if cell.left_out else 2


def _order(a, b):
    return (a > b) - (a < b)


def _order_values(a, b, downwards):
    """What is empty comes last either way."""
    if a is None or b is None:
        return _order(a is None, b is None)
    return _order(b, a) if downwards else _order(a, b)


def _order_members(level, a, b, downwards):
    if level in LABELLED:
        return _order_values(a[0], b[0], downwards) or _order_values(a[1], b[1], downwards)
    return _order_values(*(None if one is None else place(level, one) for one in (a, b)), downwards)
