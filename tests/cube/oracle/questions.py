"""Cube queries as plain values. `str` spells each as a user would; the oracle says what it means."""

from dataclasses import dataclass
from functools import cached_property

from tests.cube.oracle.levels import MEASURES


def value(cls):
    """A frozen dataclass that works its hash out once, since the oracle's caches ask for it all the time."""
    cls = dataclass(frozen=True)(cls)
    cls._hash = cached_property(cls.__hash__)
    cls._hash.__set_name__(cls, "_hash")
    cls.__hash__ = lambda self: self._hash
    return cls


def spelt(member):
    return "(unknown)" if member is None else str(member)


def quoted(member):
    return str(member) if isinstance(member, int) else "'" + str(member).replace("'", "''") + "'"


# Conditions


@value
class Among:
    level: str
    members: tuple
    negated: bool = False

    def __str__(self):
        marks = "'," if len(self.members) > 1 else "'"
        items = [quoted(one) if {*marks} & {*str(one)} else spelt(one) for one in self.members]
        return f"{self.level}{'!=' if self.negated else '='}{','.join(items)}"


@value
class Between:
    level: str
    low: object
    high: object

    def __str__(self):
        return f"{self.level}={self.low or ''}..{self.high or ''}"


@value
class Latest:
    role: str
    count: int
    unit: str

    def __str__(self):
        return f"{self.role}=latest {self.count} {self.unit}s"


@value
class Under:
    boss: int

    def __str__(self):
        return f"employee under {self.boss}"


@value
class Either:
    """A condition in SQL: one of the levels has its member."""

    pairs: tuple

    def __str__(self):
        return " or ".join(f"{level} = {quoted(member)}" for level, member in self.pairs)


@value
class Above:
    """A condition in SQL on each row's part of a sum."""

    column: str
    bound: int

    def __str__(self):
        return f"sales.{self.column} > {self.bound}"


@value
class Online:
    def __str__(self):
        return "@online"


# Formulas. A measure of the model stands as its name, and a number as itself.


@value
class Arithmetic:
    left: object
    operator: str
    right: object

    def __str__(self):
        return f"({self.left} {self.operator} {self.right})"


@value
class Filtered:
    inner: object
    condition: object

    def __str__(self):
        return f"({self.inner} filter (where {self.condition}))"


@value
class ToDate:
    function: str  # ytd, qtd, mtd or running
    inner: object
    role: str | None = None

    def __str__(self):
        return f"{self.function}({self.inner}{f', {self.role}' if self.role else ''})"


@value
class Rolling:
    inner: object
    count: int
    unit: str
    role: str | None = None

    def __str__(self):
        return f"rolling({self.inner}, {self.count}, {f'{self.role}.' if self.role else ''}{self.unit})"


@value
class Compared:
    function: str  # previous or growth
    inner: object
    unit: str
    count: int = 1
    role: str | None = None

    def __str__(self):
        unit = f"{self.role}.{self.unit}" if self.role else self.unit
        return f"{self.function}({self.inner}, {unit}{f', {self.count}' if self.count > 1 else ''})"


@value
class Share:
    inner: object
    role: str | None = None

    def __str__(self):
        return f"share({self.inner}{f', {self.role}' if self.role else ''})"


@value
class Rank:
    inner: object
    within: str | None = None

    def __str__(self):
        return f"rank({self.inner}{f', {self.within}' if self.within else ''})"


@value
class Ntile:
    inner: object
    count: int

    def __str__(self):
        return f"ntile({self.inner}, {self.count})"


@value
class Recency:
    role: str

    def __str__(self):
        return f"recency({self.role})"


@value
class Per:
    function: str
    inner: object
    levels: tuple

    def __str__(self):
        fraction = ", 0.75" if self.function == "percentile" else ""
        return f"{self.function}({self.inner} per {', '.join(self.levels)}{fraction})"


@value
class Exceeds:
    """The test of `having` or `keep`."""

    inner: object
    bound: int

    def __str__(self):
        return f"{self.inner} > {self.bound}"


def parts(formula):
    """A formula and all that it is made of."""
    yield formula
    for name in ("inner", "left", "right"):
        if hasattr(formula, name):
            yield from parts(getattr(formula, name))


def facts_of(*formulas):
    found = [part for formula in formulas for part in parts(formula)]
    names = ["lines" if isinstance(part, Recency) else part for part in found]
    return list(dict.fromkeys(MEASURES[name][0] for name in names if isinstance(name, str)))


@value
class Question:
    measures: tuple
    by: tuple = ()
    columns: tuple = ()
    where: tuple = ()
    having: tuple = ()
    keep: tuple = ()  # of (level, test)
    sort: tuple = ()  # of (a level or the place of a measure, whether downwards)
    top: int | None = None
    per: tuple = ()
    other: bool = False
    totals: bool = False
    show_empty: bool = False
    whole_periods: bool = False

    def ask(self, warehouse, **options):
        """The same as a query of `warehouse`, whose measures are called m0, m1 and so on."""
        return warehouse.query(
            *(f"{measure} as m{place}" for place, measure in enumerate(self.measures)),
            by=self.by,
            columns=self.columns,
            where=map(str, self.where),
            having=map(str, self.having),
            keep=[f"{level}: {test}" for level, test in self.keep],
            sort=["-" * down + (f"m{by}" if isinstance(by, int) else by) for by, down in self.sort],
            top=self.top,
            per=self.per,
            other=self.other,
            totals=self.totals,
            show_empty=self.show_empty,
            whole_periods=self.whole_periods,
            **options,
        )
