"""From formulas to values: measures are spelt out, and functions pushed down to the aggregates."""

import re
from collections.abc import Collection, Mapping, Sequence

import msgspec

from starlode.cube import periods
from starlode.cube.binding.conditions import ConditionBinder
from starlode.cube.binding.frames import TIME_FUNCTIONS, Surroundings, bind_frame, frame_role, whole_number
from starlode.cube.bound import (
    Above,
    Balance,
    Leaf,
    Nested,
    Operation,
    Rank,
    Restrict,
    Sum,
    Value,
    is_additive,
    leaves,
    operands,
    walk,
)
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Key, Level, keys_of
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.star import formula as f
from starlode.warehouse.star.simple_formula import simple_formula

MAX_TERMS = 5_000  # of one query's formulas, with every measure that they use spelt out
MAX_DEPTH = 120

_ALIAS = re.compile(r"""(.*\S)\s+as\s+(?:(\w+)|"((?:[^"]|"")+)")\s*""", re.IGNORECASE | re.DOTALL)


class Scope(msgspec.Struct, frozen=True):
    """Where in a query a formula stands."""

    levels: tuple[Level, ...]
    across: tuple[Key, ...] = ()
    around: Surroundings = Surroundings()
    as_base: bool = False
    aliases: int | None = None  # how many of the query's own names it may use: those given before it
    depth: int = 0

    def but(self, **changes: object) -> "Scope":
        return msgspec.structs.replace(self, **changes)


def split_alias(text: str) -> tuple[str, str | None]:
    """The two parts of `FORMULA [as NAME]`."""
    alias = _ALIAS.fullmatch(text.strip())
    return (alias[1], alias[2] or alias[3].replace('""', '"')) if alias else (text.strip(), None)


def parse_measure(catalog: Catalog, text: str, aliases: Collection[str] = ()) -> tuple[str, f.Formula]:
    """The name and formula of `MEASURE` or `FORMULA [as NAME]`."""
    if text.strip().casefold() in aliases:
        return text.strip(), f.MeasureName(text.strip())
    text, alias = split_alias(text)
    if measure := catalog.find_measure(text):
        return alias or measure.name, f.MeasureName(measure.name)
    if simple := simple_formula(text, catalog.find_measure):
        return alias or text, simple
    from starlode.warehouse.star.parse_formula import parse_formula

    return alias or text, parse_formula(text)


def facts_of(
    catalog: Catalog, formulas: Sequence[f.Formula], aliases: Mapping[str, f.Formula] | None = None
) -> list[str]:
    """The facts that `formulas` read, in the order in which they do."""
    facts: dict[str, None] = {}
    pending, unused, seen = list(formulas), dict(aliases or {}), set()
    for formula in pending:
        for node in f.walk(formula):
            if isinstance(node, f.Aggregate):
                facts[node.fact] = None
            elif isinstance(node, f.MeasureName) and node.name.casefold() in unused:
                pending.append(unused.pop(node.name.casefold()))
            elif isinstance(node, f.MeasureName) and node not in seen:
                seen.add(node)
                pending += [measure.formula] if (measure := catalog.find_measure(node.name)) else []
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
                around = scope.around.with_filters(self._conditions.bind(condition))
                return self.bind(operand, scope.but(around=around))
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
            facts = facts_of(self._catalog, [call.operand], self.aliases)
            moved = scope.but(around=scope.around.with_call(call, facts, keys_of(scope.levels)))
            if call.function == "growth":
                return self._growth(call.operand, scope, moved)
            return self.bind(call.operand, moved)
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

    def _growth(self, operand: f.Formula, scope: Scope, moved: Scope) -> Value:
        now, before = self.bind(operand, scope), self.bind(operand, moved.but(as_base=True))
        if not _empties_as_one(before):  # else a part that cannot be compared would count as 0
            plain = self.bind(operand, moved)
            before = Operation(
                ("CASE WHEN ", " IS NOT DISTINCT FROM ", " THEN ", " END"), (before, plain, plain)
            )
        return arithmetic("/", arithmetic("-", now, before), Operation(("abs(", ")"), (before,)))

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
        around, moved = scope.around, None
        if around.facts:
            moved = frame_role(self._catalog, f.Aggregate(around.facts[0], "count"), around, self._filtered)
        # In rolling(avg(revenue per date.month), 3, month) the months are those read, not the cell's.
        levels = [
            Level.of(Key(moved, lv.keys[0].column, of_facts=True)) if lv.owner == moved else lv
            for lv in levels
        ]
        parents = dict(self.parents)
        operand = self.bind(formula.operand, scope.but(levels=(*scope.levels, *levels)))
        keys = (*keys_of(levels), *(parent for key, parent in self.parents.items() if key not in parents))
        self.parents = parents
        if any(key.of_facts for key in keys) and any(
            _moves(leaf) > len(around.calls) for leaf in leaves(operand)
        ):
            raise UsageError(
                f"Inside {around.calls[-1].function}(), cells per {moved} cannot use another time "
                "function or a last_known balance."
            )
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


def _empties_as_one(value: Value) -> bool:
    """Whether `value` is empty as a whole wherever the days that one of its leaves reads are refused."""
    terms = [term for node in walk(value) if isinstance(node, Sum) for term in operands(node)]
    frames = {leaf.frame for leaf in leaves(value)}
    return not terms or (len(frames) == 1 and not any(map(_is_constant, terms)))


def _moves(leaf: Leaf) -> int:
    """How many of a leaf's steps read days other than those that they start from."""
    return sum(
        step.rule == "last_known" if isinstance(step, Balance) else not isinstance(step, Restrict)
        for step in (leaf.frame.steps if leaf.frame else ())
    )
