"""From formulas to values: measures are spelt out, and functions pushed down to the aggregates."""

import re
from collections.abc import Collection, Sequence

import msgspec

from starlode.cube import periods
from starlode.cube.binding.conditions import ConditionBinder
from starlode.cube.binding.frames import TIME_FUNCTIONS, Surroundings, bind_frame, frame_role, whole_number
from starlode.cube.bound import (
    Above,
    Leaf,
    Nested,
    Operation,
    Rank,
    Restrict,
    Sum,
    Value,
    is_additive,
    leaves,
)
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Key, Level, keys_of
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.star import formula as f

MAX_TERMS = 5_000  # of one query's formulas, with every measure that they use spelt out
MAX_DEPTH = 120

_ALIAS = re.compile(r"""(.*\S)\s+as\s+(?:(\w+)|"((?:[^"]|"")+)")\s*""", re.IGNORECASE | re.DOTALL)


class Scope(msgspec.Struct, frozen=True):
    """Where in a query a formula stands."""

    levels: tuple[Level, ...]
    across: tuple[Key, ...] = ()
    around: Surroundings = ()
    as_base: bool = False
    aliases: int | None = None  # how many of the query's own names it may use: those given before it
    depth: int = 0

    def but(self, **changes: object) -> "Scope":
        return msgspec.structs.replace(self, **changes)


def parse_measure(catalog: Catalog, text: str, aliases: Collection[str] = ()) -> tuple[str, f.Formula]:
    """The name and formula of `MEASURE` or `FORMULA [as NAME]`."""
    name = text = text.strip()
    if text.casefold() in aliases:
        return name, f.MeasureName(text)
    alias = _ALIAS.fullmatch(text)
    if alias:
        text, name = alias[1], alias[2] or alias[3].replace('""', '"')
    if measure := catalog.find_measure(text):
        return name if alias else measure.name, f.MeasureName(measure.name)
    from starlode.warehouse.star.parse_formula import parse_formula

    return name, parse_formula(text)


def facts_of(catalog: Catalog, formulas: Sequence[f.Formula]) -> list[str]:
    """The facts that `formulas` read, in the order in which they do."""
    facts: dict[str, None] = {}
    pending, seen = list(formulas), set()
    while pending:
        for node in f.walk(pending.pop(0)):
            if isinstance(node, f.Aggregate):
                facts[node.fact] = None
            elif (
                isinstance(node, f.MeasureName)
                and (m := catalog.find_measure(node.name))
                and m.name not in seen
            ):
                seen.add(m.name)
                pending.append(m.formula)
    return list(facts)


def format_of(catalog: Catalog, formula: f.Formula) -> str | None:
    """A formula is shown like the measure that it moves, filters or adds up."""
    match formula:
        case f.MeasureName(name) if measure := catalog.find_measure(name):
            return measure.format or format_of(catalog, measure.formula)
        case f.Call("share" | "growth"):
            return "percent"
        case f.Call("rank" | "ntile") | f.Per("count" | "var_samp" | "var_pop"):
            return None
        case f.Call() | f.Filtered() | f.Per():
            return format_of(catalog, formula.operand)
        case f.Arithmetic("+" | "-", left):
            return format_of(catalog, left)
    return None


class MeasureBinder:
    def __init__(self, conditions: ConditionBinder, filtered: Collection[Key]) -> None:
        self._catalog = conditions.catalog
        self._conditions = conditions
        self._filtered = filtered
        self._terms = 0
        self.aliases: dict[str, f.Formula] = {}  # the query's own names, in the order given
        self.parents: dict[Key, Key] = {}  # for a period that is shown, the one above it that share() needs

    def bind(self, formula: f.Formula, scope: Scope) -> Value:
        self._terms += 1
        if self._terms > MAX_TERMS or scope.depth > MAX_DEPTH:
            raise too_large()
        scope = scope.but(depth=scope.depth + 1)
        match formula:
            case f.MeasureName(name):
                return self._named(name, scope)
            case f.Aggregate():
                return self._leaf(formula, scope)
            case f.Arithmetic(operator, left, right):
                return arithmetic(operator, self.bind(left, scope), self.bind(right, scope))
            case f.Scalar(text, operands):
                values = tuple(self.bind(operand, scope) for operand in operands)
                return Operation(text, values, additive=text == ("-", "") and is_additive(values[0]))
            case f.Filtered(operand, condition):
                return self.bind(
                    operand, scope.but(around=(*scope.around, *self._conditions.bind(condition)))
                )
            case f.Per():
                return self._nested(formula, scope)
            case f.Recency(role):
                return self._recency(self._catalog.role(role), scope)
            case f.Call():
                return self._call(formula, scope)

    def _named(self, name: str, scope: Scope) -> Value:
        visible = list(self.aliases)[: scope.aliases]
        if name.casefold() in visible:
            return self.bind(self.aliases[name.casefold()], scope.but(aliases=visible.index(name.casefold())))
        if measure := self._catalog.find_measure(name):
            return self.bind(measure.formula, scope.but(aliases=0))
        if self._catalog.find_level(name):
            raise UsageError(f"{name!r} is a level, not a measure.", hint="Use it with --by or --where.")
        hint = suggest(name, [*self._catalog.star.measures, *self.aliases])
        raise UsageError(f"There is no measure {name!r}.", hint=hint)

    def _leaf(self, formula: f.Aggregate, scope: Scope) -> Leaf:
        fact, column = formula.fact, formula.column
        frame, filters = bind_frame(
            self._catalog, formula, scope.around, keys_of(scope.levels), self._filtered
        )
        kind = self._catalog.type_of(Key(fact, column)) if column else "BIGINT"
        return Leaf(fact, formula.function, column, kind, formula.fraction, filters, frame, scope.as_base)

    def _call(self, call: f.Call, scope: Scope) -> Value:
        if call.function in TIME_FUNCTIONS:
            moved = scope.but(around=(*scope.around, call))
            if call.function != "growth":
                return self.bind(call.operand, moved)
            now, before = self.bind(call.operand, scope), self.bind(call.operand, moved.but(as_base=True))
            return arithmetic("/", arithmetic("-", now, before), Operation(("abs(", ")"), (before,)))
        value = self.bind(call.operand, scope)
        if call.function == "share":
            steps = self._steps_up(self._catalog.role(call.arguments[0]), scope) if call.arguments else None
            return arithmetic("/", value, Above(value, steps))
        keys = keys_of(scope.levels)
        within = scope.across if set(scope.across) != set(keys) else ()
        if call.function == "ntile":
            return Rank(value, within, whole_number(call.arguments[0], "ntile"))
        for name in call.arguments:
            within += keys_of(self._catalog.path(self._catalog.level(name), keys))
            if not set(within) < set(keys):
                hint = f"It ranks within each member: put {name} and a finer level in the query."
                raise UsageError(f"rank() has nothing to rank within {name}.", hint=hint)
        return Rank(value, tuple(dict.fromkeys(within)))

    def _steps_up(self, role: str, scope: Scope) -> tuple[frozenset[Key], ...]:
        levels = [level for level in scope.levels if level.owner == role]
        if not levels:
            raise UsageError(f"share() of the parent needs a level of {role} in the query.")
        if not self._catalog.is_calendar(role):
            new = [set(level.keys) - set(keys_of(levels[:n])) for n, level in enumerate(levels)]
            return tuple(frozenset(keys) for keys in reversed(new))
        keys = sorted(
            keys_of(levels), key=lambda key: periods.PERIODS.index(periods.CYCLES.get(key.column, key.column))
        )
        hierarchy = self._catalog.hierarchy_of(keys[0], self._filtered)
        if len(keys) == 1 and keys[0] in hierarchy[1:]:
            keys.append(self.parents.setdefault(keys[0], hierarchy[hierarchy.index(keys[0]) - 1]))
        return tuple(frozenset([key]) for key in keys)

    def _nested(self, formula: f.Per, scope: Scope) -> Nested:
        beside = keys_of(scope.levels)
        levels = [
            step for name in formula.levels for step in self._catalog.path(self._catalog.level(name), beside)
        ]
        calls = [item for item in scope.around if isinstance(item, f.Call)]
        moved = None
        if calls and (facts := facts_of(self._catalog, [formula.operand])):
            moved = frame_role(self._catalog, f.Aggregate(facts[0], "count"), calls, beside, self._filtered)
        # In rolling(avg(revenue per date.month), 3, month) the months are those read, not the cell's.
        levels = [
            Level.of(Key(moved, lv.keys[0].column, of_facts=True)) if lv.owner == moved else lv
            for lv in levels
        ]
        parents = dict(self.parents)
        operand = self.bind(formula.operand, scope.but(levels=(*scope.levels, *levels)))
        keys = (*keys_of(levels), *(parent for key, parent in self.parents.items() if key not in parents))
        self.parents = parents
        if any(key.of_facts for key in keys) and any(_moves(leaf) > len(calls) for leaf in leaves(operand)):
            raise UsageError(f"Inside {calls[-1].function}(), cells per {moved} cannot move in time again.")
        return Nested(formula.function, operand, keys, formula.fraction)

    def _recency(self, role: str, scope: Scope) -> Value:
        catalog, keys = self._catalog, [*keys_of(scope.levels), *self._filtered]
        facts = [
            fact for fact in (*self._conditions.facts, *catalog.star.facts) if role in catalog.links[fact]
        ]
        if not catalog.is_calendar(role):
            raise UsageError(f"recency() needs a date role, and {role!r} is not one.")
        fact = next((fact for fact in facts if all(catalog.has(fact, key) for key in keys)), facts[0])
        latest = self._leaf(f.Aggregate(fact, "max", catalog.links[fact][role].column), scope)
        day = Operation(("CAST(try_strptime(CAST(", " AS VARCHAR), '%Y%m%d') AS DATE)"), (latest,))
        return Operation(("", " - ", ""), (Above(day), day))


def arithmetic(operator: str, left: Value, right: Value) -> Value:
    if operator in "+-":
        terms = left.terms if isinstance(left, Sum) else (("+", left),)
        return Sum((*terms, (operator, right)))
    if operator == "*":
        scaled = any(is_additive(a) and _is_constant(b) for a, b in ((left, right), (right, left)))
        return Operation(("", " * ", ""), (left, right), additive=scaled)
    scaled = operator == "/" and is_additive(left) and _is_constant(right)
    return Operation(("", f" {operator} nullif(", ", 0)"), (left, right), additive=scaled)


def too_large() -> UsageError:
    return UsageError(
        f"Spelt out, these formulas have over {MAX_TERMS:,} terms or are nested over {MAX_DEPTH} deep.",
        hint="Ask for fewer measures, or for simpler ones.",
    )


def _is_constant(value: Value) -> bool:
    return next(leaves(value), None) is None


def _moves(leaf: Leaf) -> int:
    return sum(not isinstance(step, Restrict) for step in leaf.frame.steps) if leaf.frame else 0
