"""Seeded random questions that a star of `stars` can answer."""

import datetime as dt
import random

from tests.cube.oracle import questions as q
from tests.cube.oracle.days import DAY, MONTHS_IN, PERIODS, members_of
from tests.cube.oracle.levels import (
    DATE_ROLES,
    LABELLED,
    LEVELS,
    MANY,
    MEASURES,
    name_of,
    path_of,
    role_of,
)
from tests.cube.oracle.rows import Facts

FACTS = [
    *[["sales"]] * 7,
    *[["stock"]] * 2,
    ["sales", "refunds"],
    ["refunds", "sales"],
    ["sales", "plans"],
    ["sales", "stock"],
    ["plans", "stock", "refunds"],
]
INEXACT = ["price_spread", "quantity_variance", "mean_stock"]  # rounding may break their ties
AGGREGATES = ["sum", "count", "min", "max", "avg", "median", "percentile", "mode", "stddev", "var_pop"]


def random_questions(star, seed, count):
    """Each question has a seed of its own, so it is the same whatever `count` is."""
    facts = Facts(star)
    members = {level: facts.members(level) for level in LEVELS["sales"] + LEVELS["stock"]}
    return [_Asker(star, members, random.Random(f"{seed}/{number}")).question() for number in range(count)]


class _Asker:
    def __init__(self, star, members, rng):
        self.star, self.members, self.rng = star, members, rng
        self.facts = rng.choice(FACTS)
        self.levels = [one for one in LEVELS[self.facts[0]] if all(one in LEVELS[f] for f in self.facts)]
        self.roles = sorted({role_of(level) for level in self.levels})
        self.date_role = "ship_date" if "ship_date" in self.roles and self.chance(0.2) else "date"
        self.is_timely = self.chance(0.45)
        self.reads_dates = self.is_timely or "stock" in self.facts
        self.shown = ()

    def chance(self, probability):
        return self.rng.random() < probability

    def some(self, make, *counts):
        return tuple(dict.fromkeys(make() for _ in range(self.rng.choice(counts))))

    def question(self):
        by = self.some(self.level, 0, 1, 1, 1, 2, 2, 3)
        columns = self.some(self.level, 1, 1, 1, 2) if self.chance(0.2) else ()
        columns = tuple(level for level in columns if level not in by)
        if {"product", "product.name"} <= {*by, *columns}:  # two names for one column
            return self.question()
        rows = tuple(level for level in path_of(*by) if level not in columns)
        self.shown = rows + tuple(level for level in path_of(*columns) if level not in rows)
        where = self.some(self.condition, 0, 0, 1, 1, 2)
        if self.reads_dates and any(name_of(level) in ("day", "week") for level in self.shown):
            where += (self.date_range(short=True),)
        measures = tuple(self.column(fact) for fact in self.facts + self.facts[: self.chance(0.4)])
        top = self.rng.randint(1, 4) if by and self.chance(0.25) else None
        having = (self.test(),) if self.shown and self.chance(0.15) else ()
        if top and not _is_exact(measures[0]):
            measures = (self.measure(self.facts[0], exact=True), *measures)
        sortable = [*rows, *(place for place, measure in enumerate(measures) if _is_exact(measure))]
        sort = self.some(lambda: self.rng.choice(sortable), 0, 0, 0, 1, 1, 2) if by else ()
        return q.Question(
            measures=measures,
            by=by,
            columns=columns,
            where=where,
            having=having,
            keep=((self.level(dates=not self.reads_dates), self.test()),) if self.chance(0.12) else (),
            sort=tuple((one, self.chance(0.5)) for one in sort),
            top=top,
            per=(self.rng.choice(rows[:-1]),) if top and len(rows) > 1 and self.chance(0.4) else (),
            other=bool(by and (top or having)) and self.chance(0.5),
            totals=self.chance(0.5),
            show_empty=0 < len(by + columns) <= 2 and self.chance(0.15),
            whole_periods=self.is_timely and self.chance(0.15),
        )

    def level(self, dates=True):
        roles = [role for role in self.roles if role not in DATE_ROLES]
        if dates:
            roles += [self.date_role] * (1 + len(roles) // 2 * self.is_timely)
            roles += ["date"] * (not self.is_timely)
        return self.level_of(self.rng.choice(roles))

    def level_of(self, role):
        levels = [level for level in self.levels if role_of(level) == role]
        return self.rng.choice(levels + [level for level in levels if name_of(level) == "month"] * 3)

    def member(self, level):
        member = self.rng.choice(self.members[level])
        return member[1] if level in LABELLED else member

    def known_member(self, level):
        return next(one for one in iter(lambda: self.member(level), ...) if one is not None)

    def condition(self, dates=True):
        level, kind = self.level(dates), self.rng.random()
        if kind < 0.15 and self.facts == ["sales"]:
            return self.rng.choice([q.Online(), q.Above("units", 1), q.Under(self.rng.randint(1, 3))])
        if kind < 0.3:
            other = self.level_of(role_of(level)) if self.reads_dates else self.level(dates)
            levels = [one for one in (level, other) if one not in LABELLED and role_of(one) not in MANY]
            if len(levels) == 2:
                return q.Either(tuple((one, self.known_member(one)) for one in levels))
        if kind < 0.6 and role_of(level) == self.date_role:
            return self.date_range()
        if kind < 0.5 and name_of(level) in ("size", "weekday", "category", "month_of_year"):
            known = [one for one in self.members[level] if one is not None]
            return q.Between(level, *sorted(self.rng.choices(known, k=2), key=known.index))
        return q.Among(level, self.some(lambda: self.member(level), 1, 2, 3), negated=self.chance(0.3))

    def unit(self):
        return self.rng.choice([*(MONTHS_IN if "plans" in self.facts else PERIODS), "month", "year"])

    def date_range(self, short=False):
        unit = self.rng.choice(["day", "week", "month"]) if short else self.unit()
        if self.chance(0.2) and not unit.startswith("fiscal"):
            return q.Latest(self.date_role, self.rng.randint(2, 3), unit)
        first = self.rng.choice([*self.star.days, *[self.star.days[1] - DAY * 20] * 8, dt.date(2021, 3, 1)])
        last = first + DAY * self.rng.choice([0, 10, 10, 40, 25 if short else 100])
        low, high = (members_of(day, self.star.fiscal_year_start)[unit] for day in (first, last))
        low, high = self.rng.choice([*[(low, high)] * 6, *[(low, None), (None, high)] * (not short)])
        return q.Between(f"{self.date_role}.{unit}", low, high)

    def measure(self, fact, exact=False):
        names = [name for name, (own, *_) in MEASURES.items() if own == fact]
        names += [name for name in names if MEASURES[name][1] == "sum"] * 2
        return self.rng.choice([name for name in names if not (exact and name in INEXACT)])

    def test(self):
        return q.Exceeds(self.formula(self.rng.choice(self.facts), 1, exact=True), self.rng.choice([0, 2, 9]))

    def column(self, fact):
        """A formula, or a function that compares cells."""
        kind = self.rng.random()
        if kind > 0.24:
            return self.formula(fact, 2)
        inner = self.formula(fact, 1, exact=True)
        if kind < 0.12:
            roles = [role_of(level) for level in self.shown if role_of(level) not in ("sales", "stock")]
            formula = q.Share(inner, self.rng.choice([None, *roles]))
        elif kind < 0.18:
            formula = q.Rank(inner, self.rng.choice([None, *self.shown[:-1]]))
        elif kind < 0.21 or self.facts != ["sales"]:
            formula = q.Ntile(inner, self.rng.randint(2, 4))
        else:
            return q.Recency(self.date_role)
        if self.is_timely and self.chance(0.3):
            return q.Compared("previous", formula, self.unit(), role=self.date_role)
        return formula

    def formula(self, fact, depth, exact=False, timed=False):
        kind = self.rng.random()
        if depth and self.is_timely and kind < (0.3 if timed else 0.65):
            return self.time_function(self.formula(fact, depth - 1, exact, timed=True))
        kind = self.rng.random()
        if not depth or kind < 0.55:
            return self.measure(fact, exact)
        inner = self.formula(fact, depth - 1, exact, timed)
        if kind < 0.7:
            other = self.formula(self.rng.choice(self.facts), depth - 1, exact, timed)
            return q.Arithmetic(inner, self.rng.choice("+-*/"), self.rng.choice([other, other, 2]))
        if kind < 0.85:
            return q.Filtered(inner, self.condition())
        function = self.rng.choice(AGGREGATES[: 8 if exact else 10] if _is_exact(inner) else ["sum", "max"])
        levels = self.some(self.level, 1, 1, 1, 2)
        if self.reads_dates and not timed:  # the oracle is slow over so many cells
            levels = tuple(level for level in levels if "day" not in level) or ("product.category",)
        return q.Per(function, inner, levels)

    def time_function(self, inner):
        role = self.date_role if self.date_role != "date" or self.chance(0.1) else None
        function = self.rng.choice(
            ["ytd", "ytd", "qtd", "mtd", "running", *["rolling", "previous", "growth"] * 3]
        )
        if function == "rolling":
            return q.Rolling(inner, self.rng.randint(1, 3), self.unit(), role)
        if function in ("previous", "growth"):
            return q.Compared(function, inner, self.unit(), self.rng.choice([1, 1, 1, 2]), role)
        return q.ToDate(function, inner, role)


def _is_exact(formula):
    """Whether equal values of a formula are equal doubles too."""
    text = str(formula)
    is_compound = text.count("(") > 1 and any(word in text for word in ("/", "avg", "_price", "growth"))
    return not is_compound and not any(word in text for word in [*INEXACT, "stddev", "var_pop"])
