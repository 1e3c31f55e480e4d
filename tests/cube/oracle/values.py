"""The value of a formula in one cell."""

import itertools
import operator
from dataclasses import replace
from functools import cache

from tests.cube.oracle import questions as q
from tests.cube.oracle.cells import roles_of
from tests.cube.oracle.days import PERIODS
from tests.cube.oracle.functions import COUNTS, aggregate, ratio
from tests.cube.oracle.levels import BALANCES, DATE_ROLES, MEASURES, name_of, path_of, role_of
from tests.cube.oracle.readings import TIME_FUNCTIONS, Place, inside
from tests.cube.oracle.timeline import RECURRENCES

OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


class Values:
    """The cells of one table: `down` and `across` are its levels, and `tests` those of `having`.

    `empty` has the members of the cells that are there even without facts.
    """

    def __init__(self, oracle, readings, measures, down, across=(), tests=(), empty=()):
        self._oracle, self._readings = oracle, readings
        self._measures, self._tests, self._empty = measures, tests, empty
        self._down, self._across = down, across
        self._place = Place(down + across)
        self._read = cache(readings.read)
        for name in ("cells", "exists", "_value", "_candidates", "_peers", "_without_facts"):
            setattr(self, name, cache(getattr(self, name)))

    def value(self, formula, cell):
        return self._value(formula, cell, self._place)

    def exists(self, cell):
        """Whether any measure reads a row for the cell, be it one that a filter rejects."""
        if not cell.left_out and tuple(member for _, member in cell.members) in self._without_facts(
            cell.levels
        ):
            return True
        return any(read.rows for one in self._formulas(cell) for read in self._reads(one, cell, self._place))

    def is_partial(self, cell):
        """Of cells per period, it is those that are partial, and not the cell that they cut."""
        return any(
            reading.days and reading.days.is_partial
            for formula in self._formulas(cell)
            for reading in self._reads(formula, cell, self._place, uncut=True)
        )

    def cells(self, whole, levels):
        """Those that `levels` cut `whole` into."""
        found = {
            *self._candidates(self._formulas(whole), whole, levels, self._place),
            *self._without_facts(levels),
        }
        return [cell for members in found if self.exists(cell := whole.cut(levels, members))]

    def _without_facts(self, levels):
        return {tuple(members[level] for level in levels) for members in self._empty}

    def _formulas(self, cell):
        return self._measures + (() if cell.left_out else self._tests)

    def _value(self, formula, cell, place):
        def of(inner, *around):
            return self._value(inner, cell, inside(place, *around))

        match formula:
            case int():
                return formula
            case str():
                return self._measure(formula, cell, place)
            case q.Arithmetic(left, sign, right):
                return _arithmetic(sign, (left, of(left)), (right, of(right)))
            case q.Filtered(inner, condition):
                return of(inner, condition)
            case q.Compared("growth", inner):
                earlier = list(self._reads(inner, cell, inside(place, formula)))
                if not all(reading.days.is_comparable for reading in earlier if reading.rows):
                    return None
                before = of(inner, formula)
                return ratio(_arithmetic("-", (inner, of(inner)), (inner, before)), before and abs(before))
            case q.ToDate() | q.Rolling() | q.Compared():
                return of(formula.inner, formula)
            case q.Exceeds(inner, bound):
                return of(inner) is not None and of(inner) > bound
            case q.Per(function, inner):
                values = [self._value(inner, *finer) for finer in self._finer(formula, cell, place)]
                return aggregate(function, values) if values or not (place.shown or place.of_facts) else None
            case q.Share(inner, role):
                parent = self._parent(cell, role)
                is_there = parent and (not self._place.shown or self.exists(parent))
                return ratio(of(inner), self._value(inner, parent, place)) if is_there else None
            case q.Rank() | q.Ntile():
                return self._rank(formula, cell, place)
            case q.Recency(role):
                own, whole = (self._latest(role, one, place) for one in (cell, cell.only(())))
                return own and (whole - own).days
        raise TypeError(formula)

    def _measure(self, name, cell, place):
        _, function, column = MEASURES[name]
        reading = self._read(name, cell, place)
        if not reading.rows:
            return 0 if function in COUNTS and not (place.shown or reading.days) else None
        rows = [
            (row.values[column], weight)
            for row, weight in reading.rows
            if row.values[column] is not None
            and all(self._oracle.rows.holds(one, row.members, row.values) for one in reading.filters)
        ]
        if function == "weighted_avg":
            return aggregate(function, [(value, own * weight) for (value, own), weight in rows])
        total = aggregate(
            function, [value * weight if function == "sum" else value for value, weight in rows]
        )
        return ratio(total, len(reading.days.days)) if BALANCES.get(name) == "average" else total

    def _latest(self, role, cell, place):
        days = [row.members[f"{role}.day"] for row, _ in self._read("lines", cell, place).rows]
        return max(filter(None, days), default=None)

    def _parent(self, cell, role):
        """An Other row has the parent of the rows that it gathers, if they share one, or their parents."""
        if role is None:
            return cell.only(())
        levels = tuple(dict.fromkeys(cell.levels + self._down)) if cell.left_out else cell.levels
        own = [level for level in self._place.shown if level in levels and role_of(level) == role]
        if role in DATE_ROLES:
            own.sort(key=lambda level: PERIODS.index(RECURRENCES.get(name_of(level), name_of(level))))
        finest = own[:1] if role in DATE_ROLES else own[-1:]
        kept = [level for level in levels if level not in finest]
        if set(kept) <= set(cell.levels):
            return cell.only(kept)
        return replace(cell.only(kept), left_out=cell.left_out) if set(self._down) <= set(kept) else None

    def _rank(self, formula, cell, place):
        within = self._across if self._down else ()
        within += path_of(formula.within) if isinstance(formula, q.Rank) and formula.within else ()
        own = self._value(formula.inner, cell, place)
        if own is None or cell.left_out or set(cell.levels) <= set(within):
            return None
        peers = self._peers(formula.inner, cell.only(()), cell.levels, within, place)[cell.only(within)]
        if isinstance(formula, q.Rank):
            return 1 + sum(value > own for value in peers)
        return 1 + sum(value < own for value in peers) * formula.count // len(peers)

    def _peers(self, formula, whole, levels, within, place):
        groups = {}
        for cell in self.cells(whole, levels):
            value = self._value(formula, cell, place)
            groups.setdefault(cell.only(within), []).extend([] if value is None else [value])
        return groups

    def _reads(self, formula, cell, place, uncut=False):
        """What each measure in `formula` reads for the cell."""

        def of(inner, *around):
            return self._reads(inner, cell, inside(place, *around), uncut)

        match formula:
            case str():
                yield self._read(formula, cell, place)
            case q.Recency():
                yield from of("lines")
            case q.Arithmetic(left, _, right):
                yield from itertools.chain(of(left), of(right))
            case q.Filtered(inner, condition):
                yield from of(inner, condition)
            case q.ToDate() | q.Rolling() | q.Compared():
                yield from of(formula.inner, formula)
                yield from of(formula.inner) if getattr(formula, "function", "") == "growth" else ()
            case q.Per(_, inner, levels) if uncut:
                dated = [level for level in levels if role_of(level) in DATE_ROLES]
                yield from of(inner) if place.calls or not dated else ()
            case q.Per(_, inner):
                for finer in self._finer(formula, cell, place):
                    yield from self._reads(inner, *finer)
            case q.Exceeds(inner) | q.Share(inner) | q.Rank(inner) | q.Ntile(inner):
                yield from of(inner)

    def _finer(self, formula, cell, place):
        """The cells with facts that a `per` cuts this one into, each with its place."""
        moved = self._readings.role(place) if place.calls else None
        read = tuple(level for level in path_of(*formula.levels) if role_of(level) == moved)
        own = tuple(level for level in path_of(*formula.levels) if level not in read + cell.levels)
        within = replace(place, shown=tuple(dict.fromkeys(place.shown + own)))
        facts = q.facts_of(formula)
        dates = {members for fact in facts for members in self._oracle.rows.grouped(fact, (), read)}
        for members, days in itertools.product(self._candidates((formula.inner,), cell, own, within), dates):
            finer = cell.cut(own, members)
            inner = replace(within, of_facts=place.of_facts + tuple(zip(read, days, strict=True)))
            if any(reading.rows for reading in self._reads(formula.inner, finer, inner)):
                yield finer, inner

    def _candidates(self, formulas, cell, levels, place):
        """Combinations of members of `levels` within a cell: all for which rows may be read, and more."""
        is_timed = place.calls or any(
            isinstance(part, TIME_FUNCTIONS) or part in BALANCES for one in formulas for part in q.parts(one)
        )
        moved = set(DATE_ROLES) if is_timed else set()
        conditions = tuple(one for one in cell.conditions if not roles_of(one) & moved)
        fixed = [pair for pair in cell.members if role_of(pair[0]) not in moved]
        plain = tuple(level for level in levels if role_of(level) not in moved)
        facts = q.facts_of(*formulas) or ["sales"]
        prefix, keys = tuple(one for _, one in fixed), tuple(level for level, _ in fixed) + plain
        found = {
            members[len(prefix) :]
            for fact in facts
            for members in self._oracle.rows.grouped(fact, conditions, keys)
            if members[: len(prefix)] == prefix
        }
        choices = [[dict(zip(plain, members, strict=True)) for members in found]]
        for role in moved & set(map(role_of, levels)):
            choices.append(self._periods(role, cell, [level for level in levels if role_of(level) == role]))
        merged = ({k: v for part in parts for k, v in part.items()} for parts in itertools.product(*choices))
        return [tuple(members[level] for level in levels) for members in merged]

    def _periods(self, role, cell, levels):
        """Weekdays are left open, since a condition on them may concern the rows read."""
        timeline = self._oracle.timelines[role]
        conditions = [one for one in cell.conditions if roles_of(one) == {role}]
        conditions += [q.Among(level, (one,)) for level, one in cell.members if role_of(level) == role]
        days = set(timeline.calendar).intersection(
            *(timeline.meeting(one) for one in conditions if "weekday" not in str(one))
        )
        found = {tuple(timeline.calendar[day][level] for level in levels) for day in days}
        weekday = f"{role}.weekday"
        if weekday in levels:
            weekdays = {members[weekday] for members in timeline.calendar.values()}
            at = levels.index(weekday)
            found = {(*one[:at], name, *one[at + 1 :]) for one in found for name in weekdays}
        return [dict(zip(levels, members, strict=True)) for members in (*found, [None] * len(levels))]


def is_additive(formula):
    """Whether it is a sum or count, which counts as 0 in + and - where it is empty."""
    match formula:
        case str():
            return MEASURES[formula][1] in ("sum", *COUNTS)
        case q.Arithmetic(left, "+" | "-", right):
            return is_additive(left) and is_additive(right)
        case q.Arithmetic(left, _, right):
            return is_additive(left) and isinstance(right, int)
        case q.Per(function):
            return function in ("sum", "count")
        case q.Filtered() | q.ToDate() | q.Rolling() | q.Compared("previous"):
            return is_additive(formula.inner)
    return False


def _arithmetic(sign, *terms):
    values = [value for _, value in terms]
    if sign in "+-" and values != [None, None]:
        values = [0 if value is None and is_additive(formula) else value for formula, value in terms]
    if sign == "/":
        return ratio(*values)
    return None if None in values else OPERATORS[sign](*values)
