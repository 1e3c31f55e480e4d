"""The cube as a space. Levels, measures and conditions mean what they do in a query."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import duckdb
import msgspec

from starlode.cube import periods
from starlode.cube.binding.bind import bind_axes
from starlode.cube.binding.measures import facts_of, parse_measure
from starlode.cube.bound import BoundQuery, Condition, Leaf, Measure, Value, leaves
from starlode.cube.facts import select_rows
from starlode.cube.levels import Key, Level, keys_of
from starlode.cube.query import Query
from starlode.mining.inputs.warehouse import WarehouseSource, adds_up, row_value
from starlode.mining.observing.attributes import Attribute, Observations, document_among
from starlode.mining.observing.levels import attribute_of, usual_levels
from starlode.mining.observing.space import Axis, Cells, Slice, Split, Timeline
from starlode.mining.observing.spans import coverage_notes, level_of_span, span_before
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.quoting import identifier
from starlode.warehouse.results.result import Field
from starlode.warehouse.star.star import CURRENT
from starlode.warehouse.store.manifest import SavedLevel


class CubeSpace:
    def __init__(self, source: WarehouseSource) -> None:
        self._cube, self._catalog = source.cube, source.cube.catalog
        self._source = source
        self._fact = self._catalog.fact(source.fact) if source.fact else None

    def level(self, name: str) -> Attribute:
        return attribute_of(self._catalog, self._catalog.level(name))

    def has_column(self, name: str) -> bool:
        return False

    def feature(self, name: str, by: Sequence[str]) -> Attribute | None:
        """A member has one row, so a tracked attribute of its own is taken as it is now."""
        level = None if self._catalog.find_measure(name) else self._catalog.find_level(name)
        if level is None:
            return None
        is_own = level.owner in (self._catalog.level(text).name for text in by)
        if is_own and level.keys[0].column in self._catalog.roles[level.owner].tracked:
            now = Level.of(Key(level.owner, CURRENT + level.keys[0].column))
            named = attribute_of(self._catalog, level)
            return replace(named, columns=attribute_of(self._catalog, now).columns)
        return attribute_of(self._catalog, level)

    def levels(self, measure: str, compared: Sequence[str]) -> tuple[list[Attribute], list[str]]:
        facts = self._facts_of(measure)
        tested = [key for condition in self._bind(facts, Slice(tuple(compared))) for key in condition.keys]
        return usual_levels(self._cube, facts, tested, whole_roles=True)

    def default_features(self, by: Sequence[str], cut: Slice) -> list[str]:
        catalog = self._catalog
        levels = [catalog.level(name) for name in by]
        fact = self._choose_fact(keys_of(levels), cut)
        names = [name for name in catalog.star.measures if self._facts_of(name) == [fact]]
        for level in levels:
            if level.name == level.owner and not catalog.is_calendar(level.owner):
                dimension = catalog.roles[level.owner]
                own = [c for c in dimension.columns if c not in (*dimension.business_key, dimension.label)]
                names += [Key(level.owner, column).name for column in own]
        return names

    def axis(self, by: Sequence[str]) -> Axis:
        levels, _, _ = bind_axes(self._catalog, Query(measures=(), by=tuple(by)))
        outputs = [output for level in levels for output in level.outputs]
        shown = {output.key: output.name for output in outputs if not output.fallback}
        keys = tuple(
            tuple(shown[key] for key in self._catalog.level(name).keys if key in shown) for name in by
        )
        paths = tuple(
            tuple(shown[key] for key in keys_of(self._catalog.path(level, shown)) if key in shown)
            for level in map(self._catalog.level, by)
        )
        owner, *others = {level.owner for level in levels}
        saved = None
        if not others and owner in self._catalog.roles and not self._catalog.is_calendar(owner):
            columns = {key.column: name for key, name in shown.items()}
            if not set(columns) & set(self._catalog.roles[owner].saved):
                saved = SavedLevel(dimension=self._catalog.roles[owner].name, keys=columns, column="")
        return Axis(tuple(output.name for output in outputs), keys, paths, saved)

    def cells(
        self, measures: Sequence[str], by: Sequence[str], cut: Slice, split: Split | None = None
    ) -> Cells:
        bound = self._cube.bind(Query(measures=tuple(measures), by=tuple(by), where=cut.where))
        if self._fact and self._fact not in bound.facts:
            raise UsageError(f"None of the measures is of the fact {self._fact}.", hint="Leave out --fact.")
        parts = tuple(part for measure in bound.measures for part in (split(measure) if split else [measure]))
        conditions = (*bound.conditions, *self._bind(bound.facts, Slice(without=cut.without)))
        planned = self._cube.plan_bound(msgspec.structs.replace(bound, measures=parts, conditions=conditions))
        result = self._cube.answer(planned)
        kept = [place for place, field in enumerate(result.fields) if field.kind in ("level", "measure")]
        return Cells(result.arrow_table().select(kept), parts, result.notes)

    def rows(self, names: Sequence[str], cut: Slice, *, rest: bool, identify: bool) -> Observations:
        catalog = self._catalog
        found = [self._of_rows(name) for name in names]
        values = {attribute.column: value for attribute, value in found if value}
        attributes = [attribute for attribute, _ in found]
        needed = [self._key(column) for a in attributes for column in a.columns if column not in values]
        needed += [Key(leaf.fact, "") for value in values.values() for leaf in leaves(value)]
        fact = self._choose_fact(needed, cut)
        notes: list[str] = []
        if rest:
            tested = [key for each in self._bind([fact], Slice(without=cut.without)) for key in each.keys]
            levels, notes = usual_levels(self._cube, [fact], tested, whole_roles=False)
            amounts = [self._amount(name) for name in catalog.star.measures if self._facts_of(name) == [fact]]
            summed = [m for m in amounts if adds_up(m.value) and any(x.column for x in leaves(m.value))]
            values = {measure.name: measure.value for measure in summed} | values
            attributes += [*levels, *map(_of_amount, summed)]
        unique = {attribute.name: attribute for attribute in reversed(attributes)}
        attributes = [unique[name] for name in dict.fromkeys(attribute.name for attribute in attributes)]
        for attribute in attributes:
            link = catalog.links[fact].get(attribute.group)
            if link and link.bridge:
                raise UsageError(
                    f"A row of {fact} may have several of {attribute.name}.",
                    hint=f"Take its members as the rows, with --by {attribute.name}.",
                )
        bound = BoundQuery(measures=(), conditions=self._bind([fact], cut))
        identity = tuple(Field(key.name, "level") for key in self._identity(fact)) if identify else ()
        run = partial(self._select, bound, fact, values)
        number = document_among(catalog.star.facts[fact].attributes)
        document = attribute_of(catalog, Level.of(Key(fact, number))) if number else None
        return Observations(
            tuple(attributes), run, "row", identity, tuple(notes), is_ordered=False, document=document
        )

    def before(self, measure: str, condition: str) -> str | None:
        facts = self._facts_of(measure)
        bound = self._bind(facts, Slice((condition,)))
        if len(bound) != 1 or len(bound[0].spans) != 1:
            return None
        role = bound[0].keys[0].owner
        span = span_before(bound[0].spans[0], self._catalog.joint_span(facts, role))
        if span and (level := level_of_span(span)):
            return f"{role}.{level}={periods.label(span[0], level)}"
        return span and f"{role}={span[0]}..{span[1]}"

    def unfinished(self, measure: str, conditions: Sequence[str]) -> list[str]:
        facts, notes = self._facts_of(measure), []
        for each in self._bind(facts, Slice(tuple(conditions))):
            if each.spans:
                notes += coverage_notes(
                    each.text, each.spans, self._catalog.joint_span(facts, each.keys[0].owner)
                )
        return notes

    def tested(self, conditions: Sequence[str]) -> set[str]:
        bound = self._bind([self._fact or next(iter(self._catalog.star.facts))], Slice(tuple(conditions)))
        return {step.name for each in bound for key in each.keys for step in self._catalog.hierarchy_of(key)}

    def timeline(self, measure: str, time: str | None, unit: str | None, where: Sequence[str]) -> Timeline:
        catalog, fact = self._catalog, self._facts_of(measure)[0]
        role = catalog.star.facts[fact].date_role
        if time is None and role is None:
            raise UsageError(f"The fact {fact} has no date.")
        level = catalog.level(time or role or "")
        if level.name == level.owner and catalog.is_calendar(level.owner):
            level = catalog.level(f"{level.owner}.{unit or 'month'}")
        elif unit:
            raise UsageError(f"{level.name} has a unit of its own.", hint="Leave out --unit.")
        key = level.keys[0]
        if (
            not catalog.is_calendar(key.owner)
            or key.column not in periods.PERIODS
            or not catalog.has(fact, key)
        ):
            raise UsageError(f"{level.name} is not a period of {fact}.", hint="Give one such as date.month.")
        dated = [c for c in self._bind([fact], Slice(tuple(where))) if c.owners == {key.owner}]
        day = Key(key.owner, catalog.links[fact][key.owner].grain or "day")
        count = Measure("count", Leaf(fact, "count", None, "BIGINT"))
        bound = BoundQuery(measures=(count,), rows=(Level.of(day),), conditions=tuple(dated))
        start = catalog.roles[key.owner].fiscal_year_start
        rows = {
            span[0]: lines
            for label, lines in self._cube.answer(self._cube.plan_bound(bound)).rows()
            if (span := periods.parse_period(str(label), day.column, start))
        }
        return Timeline(self, level.name, key.column, rows, start)

    def _select(
        self,
        bound: BoundQuery,
        fact: str,
        values: dict[str, Value],
        needed: Sequence[str],
        columns: str,
        rest: str,
    ) -> duckdb.DuckDBPyRelation:
        """Only the dimensions that `needed` calls for are joined."""
        amounts = {name: values[name] for name in needed if name in values}
        read = dict.fromkeys(leaf for value in amounts.values() for leaf in leaves(value))
        names = {leaf: f"_value_{place}" for place, leaf in enumerate(read)}
        keys = [self._key(name) for name in needed if name not in values]
        if not keys and not names:  # SQL has no rows without columns
            names = {Leaf(fact, "count", None, "BIGINT"): "_value_0"}
        rows = select_rows(self._catalog, bound, fact, keys, values={n: leaf for leaf, n in names.items()})
        sums = "".join(
            f", {row_value(value, names)} AS {identifier(name)}" for name, value in amounts.items()
        )
        sql = f"SELECT {columns} FROM (SELECT *{sums} FROM ({rows.sql})) AS lines {rest}"
        return self._cube.engine.relation(sql, rows.tables)

    def _of_rows(self, name: str) -> tuple[Attribute, Value | None]:
        catalog = self._catalog
        if not catalog.find_measure(name):
            if level := catalog.find_level(name):
                return attribute_of(catalog, level), None
            if key := catalog.find_input(name):
                measure = Measure(key.name, Leaf(key.owner, "sum", key.column, catalog.type_of(key)))
                return _of_amount(measure), measure.value
            if name.replace(".", "_").isidentifier():
                known = [*(level.name for level in catalog.levels.values()), *catalog.star.measures]
                raise UsageError(f"There is no level or measure {name!r}.", hint=suggest(name, known))
        measure = self._amount(name)
        if not adds_up(measure.value):
            raise UsageError(
                f"{measure.name} has no value in a single row of the fact.",
                hint="Say what the rows are with --by, such as --by customer.",
            )
        return _of_amount(measure), measure.value

    def _amount(self, name: str) -> Measure:
        return self._cube.bind(Query(measures=(name,))).measures[0]

    def _key(self, name: str) -> Key:
        return self._catalog.levels[name.casefold()].keys[0]

    def _identity(self, fact: str) -> list[Key]:
        catalog = self._catalog
        keys = [Key(fact, name) for name in catalog.star.facts[fact].attributes]
        for role, link in catalog.links[fact].items():
            own = [Key(role, link.grain or "day")] if catalog.is_calendar(role) else catalog.level(role).keys
            keys += [key for key in own if not link.bridge and catalog.has(fact, key)]
        return keys

    def _facts_of(self, measure: str) -> list[str]:
        facts = facts_of(self._catalog, [parse_measure(self._catalog, measure)[1]])
        return facts or self._cube.bind(Query(measures=(measure,))).facts

    def _choose_fact(self, keys: Sequence[Key], cut: Slice) -> str:
        needs = {key.name.rstrip("."): [key] for key in keys}
        return self._source.facts_with(needs, (*cut.where, *cut.without))[0]

    def _bind(self, facts: Sequence[str], cut: Slice) -> tuple[Condition, ...]:
        where, without = (list(self._source.conditions(facts, texts)) for texts in (cut.where, cut.without))
        if without:
            parts = [part for each in without for part in (" AND ", "(", *each.parts, ")")]
            tables = tuple(table for each in without for table in each.tables)
            text = f"not ({' and '.join(cut.without)})"
            where.append(Condition(("(", *parts[1:], ") IS NOT TRUE"), text, tables=tables))
        return tuple(where)


def _of_amount(measure: Measure) -> Attribute:
    made_of = frozenset(leaves(measure.value))
    is_exact = all(leaf.kind not in ("DOUBLE", "FLOAT") for leaf in made_of)
    return Attribute(
        measure.name, (measure.name,), "ratio", is_exact=is_exact, format=measure.format, made_of=made_of
    )
