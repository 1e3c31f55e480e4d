"""A query after binding: every name replaced by what it means."""

from collections.abc import Callable, Iterator

import msgspec

from starlode.cube.functions import FUNCTIONS
from starlode.cube.levels import Key, Level, keys_of
from starlode.cube.periods import Span
from starlode.warehouse.model.facts import OverTime

Grouping = frozenset[Key]  # the keys that a row keeps; it totals the others


class _Node(msgspec.Struct, frozen=True, cache_hash=True):
    pass


class Condition(_Node, frozen=True):
    """A SQL condition on keys."""

    parts: tuple[str | Key, ...]
    text: str  # as the user wrote it
    spans: tuple[Span, ...] = ()  # if it admits just these days
    tables: tuple[str, ...] = ()  # that it reads by itself
    member: str | None = None  # if it admits just this text of its one key

    @property
    def keys(self) -> list[Key]:
        return [part for part in self.parts if isinstance(part, Key)]

    @property
    def owners(self) -> set[str]:
        return {key.owner for key in self.keys}

    def sql(self, column: Callable[[Key], str]) -> str:
        return "".join(part if isinstance(part, str) else column(part) for part in self.parts)


# A time function is a chain of steps, each from one set of days to another. The chain starts from
# the days of a cell, and ends with the days whose facts that cell reads.


class Shift(_Node, frozen=True):
    """The same days, some periods earlier. With `iso_year`, the same weeks."""

    unit: str
    count: int


class ToDate(_Node, frozen=True):
    """The days up to the last one, from the start of its period or, without a unit, from the first fact."""

    unit: str | None


class Trailing(_Node, frozen=True):
    """The days of `count` units that end with the last one."""

    unit: str
    count: int


class Restrict(_Node, frozen=True):
    condition: Condition


class Balance(_Node, frozen=True):
    """The days on which a balance is read."""

    rule: OverTime
    per: tuple[Key, ...] = ()  # levels of the calendar, for each of whose members it is read


Step = Shift | ToDate | Trailing | Restrict | Balance


class Frame(_Node, frozen=True):
    role: str
    span: Span | None  # the first and last day of the facts that the function reads, taken together
    conditions: tuple[Condition, ...]  # filters round the function, which choose days as --where does
    steps: tuple[Step, ...]
    # The Mondays of a month compare with the Mondays of the month before, which fall on other dates.
    weekday_of_facts: bool

    @property
    def balance(self) -> OverTime | None:
        return self.steps[-1].rule if isinstance(self.steps[-1], Balance) else None

    def governs(self, key: Key) -> bool:
        """Whether `key` describes the cell's days, rather than those that it reads."""
        return (
            key.owner == self.role
            and not key.of_facts
            and not (self.weekday_of_facts and key.column == "weekday")
        )


class Leaf(_Node, frozen=True):
    """One aggregate function over one fact."""

    fact: str
    function: str
    column: str | None
    kind: str  # the column's type
    fraction: float | None = None
    filters: tuple[Condition, ...] = ()
    frame: Frame | None = None
    as_base: bool = False  # of a growth: empty where the periods cannot be compared


class Sum(_Node, frozen=True):
    terms: tuple[tuple[str, "Value"], ...]  # each with its sign


class Operation(_Node, frozen=True):
    text: tuple[str, ...]  # the SQL before, between and after the operands
    operands: tuple["Value", ...] = ()
    additive: bool = False  # a sum or count, scaled by a constant


class Above(_Node, frozen=True):
    """The operand in the grand total or, with `steps`, in the cell's parent."""

    operand: "Value"
    steps: tuple[Grouping, ...] | None = None  # a role's levels, finest first

    def grouping(self, own: Grouping) -> Grouping:
        if self.steps is None:
            return frozenset()
        return next((own - step for step in self.steps if own & step), own)


class Rank(_Node, frozen=True):
    operand: "Value"
    within: tuple[Key, ...]
    tiles: int | None = None


class Nested(_Node, frozen=True):
    """An aggregate of the finer cells that `keys` cut a cell into."""

    function: str
    operand: "Value"
    keys: tuple[Key, ...]
    fraction: float | None = None


Value = Leaf | Sum | Operation | Above | Rank | Nested


def operands(value: Value) -> tuple[Value, ...]:
    """What `value` is computed from among the same cells."""
    match value:
        case Sum():
            return tuple(term for _, term in value.terms)
        case Operation():
            return value.operands
        case Above() | Rank():
            return (value.operand,)
    return ()


def walk(value: Value) -> Iterator[Value]:
    yield value
    for operand in (value.operand,) if isinstance(value, Nested) else operands(value):
        yield from walk(operand)


def leaves(value: Value) -> Iterator[Leaf]:
    return (node for node in walk(value) if isinstance(node, Leaf))


def is_additive(value: Value) -> bool:
    match value:
        case Leaf() | Nested():
            return FUNCTIONS[value.function].additive
        case Sum():
            return all(map(is_additive, operands(value)))
    return isinstance(value, Operation) and value.additive


class Measure(_Node, frozen=True):
    name: str
    value: Value
    format: str | None = None


class Order(_Node, frozen=True):
    by: Value | Level
    descending: bool = False


class Pick(_Node, frozen=True):
    """The members that `--keep` picks. Conditions know them as the table `name`."""

    name: str
    keys: tuple[Key, ...]
    test: Value
    conditions: tuple[Condition, ...]


class BoundQuery(_Node, frozen=True, kw_only=True):
    measures: tuple[Measure, ...]
    rows: tuple[Level, ...] = ()
    columns: tuple[Level, ...] = ()
    conditions: tuple[Condition, ...] = ()
    picks: tuple[Pick, ...] = ()
    having: tuple[Value, ...] = ()
    order: tuple[Order, ...] = ()
    top: int | None = None
    per: int = 0  # how many of the first `rows` the top is counted within
    other: bool = False
    totals: bool = False
    show_empty: bool = False
    whole_periods: bool = False
    notes: tuple[str, ...] = ()

    @property
    def keys(self) -> tuple[Key, ...]:
        return keys_of(self.rows + self.columns)

    @property
    def values(self) -> list[Value]:
        sorts = [order.by for order in self.order if not isinstance(order.by, Level)]
        return [*(measure.value for measure in self.measures), *self.having, *sorts]

    @property
    def facts(self) -> list[str]:
        return list(dict.fromkeys(leaf.fact for value in self.values for leaf in leaves(value)))

    def grouping(self, rows: int, columns: int) -> Grouping:
        """The grouping that keeps so many of the levels on each axis."""
        return frozenset(keys_of(self.rows[:rows] + self.columns[:columns]))

    def shown(self, rows: int | None = None) -> list[Grouping]:
        """The groupings of all rows shown, or of those that keep so many row levels; the finest first."""
        down = range(len(self.rows), -1, -1) if self.totals else [len(self.rows)]
        across = range(len(self.columns), -1, -1) if self.totals else [len(self.columns)]
        kept = down if rows is None else [rows]
        return list(dict.fromkeys(self.grouping(r, c) for r in kept for c in across))
