"""From the measures of a model to formulas, and the fact columns that they aggregate."""

import graphlib
from collections.abc import Iterable
from functools import partial

from sqlglot import exp

from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.expressions import DIALECT
from starlode.warehouse.model.facts import Fact, FactMeasure, Measure
from starlode.warehouse.model.model import Model
from starlode.warehouse.model.problems import Problems
from starlode.warehouse.star.aggregate_calls import only_where, read_call
from starlode.warehouse.star.formula import Aggregate, Formula, MeasureName, Scalar, walk
from starlode.warehouse.star.parse_formula import SourceAggregate, parse_formula
from starlode.warehouse.star.star import FactTable, StarMeasure, measure_place

_UNREADABLE: Formula = Scalar(("NULL",))


def compile_measures(
    model: Model, facts: dict[str, FactTable], problems: Problems
) -> tuple[dict[str, StarMeasure], dict[str, dict[str, str]]]:
    """Every measure, and each fact's input columns."""
    measures: dict[str, StarMeasure] = {}
    inputs = {name: _Inputs(model.facts[name], table, problems) for name, table in facts.items()}
    definitions: list[tuple[str | None, str, Measure]] = [
        *((fact, name, measure) for fact in facts for name, measure in model.facts[fact].measures.items()),
        *((None, name, measure) for name, measure in model.measures.items()),
    ]
    taken: set[str] = set()
    for fact, name, measure in definitions:
        place, formula = measure_place(fact, name), _UNREADABLE
        if name.casefold() in taken:
            problems.add(place, f"There is already a measure called {name!r}.", "Rename one.")
            continue
        taken.add(name.casefold())
        with problems.at(place):
            formula = parse_formula(measure.sql, inputs[fact].aggregator(name) if fact else None)
        measures[name] = StarMeasure(
            name=name,
            formula=formula,
            sql=measure.sql,
            fact=fact,
            format=measure.format,
            description=measure.description,
        )
    _check_references(measures, problems)
    return measures, {name: columns.columns for name, columns in inputs.items()}


class _Inputs:
    """Gives each argument of a fact's aggregates a column, sharing one where it can."""

    def __init__(self, fact: Fact, table: FactTable, problems: Problems) -> None:
        self.columns: dict[str, str] = {}
        self._fact, self._table = fact, table
        self._taken = {
            name.casefold() for name in (*table.attributes, *(k.column for k in table.links.values()))
        }
        self._sums: dict[str, str] = {}
        for name, measure in fact.measures.items():
            with problems.at(measure_place(table.name, name)):
                self._name_sum(name, measure)

    def aggregator(self, name: str) -> SourceAggregate:
        return partial(read_call, partial(self._aggregate, name))

    def _name_sum(self, name: str, measure: FactMeasure) -> None:
        """A plain sum is a column of the measure's name, so that SUM(name) works in SQL."""
        calls: list[tuple[str, list[exp.Expr], str | None]] = []

        def note(function: str, arguments: list[exp.Expr], condition: str | None) -> Formula:
            calls.append((function, arguments, condition))
            return Aggregate(self._table.name, function)

        formula = parse_formula(measure.sql, note)
        if measure.over_time and not (calls and self._table.date_role):
            raise UsageError(
                "`over_time` needs an aggregate of the source, and the fact to have a date role."
            )
        if formula == Aggregate(self._table.name, "sum") and len(calls[0][1]) == 1:
            column = f"{name}_on_date" if measure.over_time else name
            if column.casefold() in self._taken:
                raise UsageError(
                    f"The fact already has a column called {column!r}.", hint="Rename the measure."
                )
            self._sums[name] = self._add(column, only_where(calls[0][1][0], calls[0][2]))

    def _aggregate(self, name: str, function: str, value: exp.Expr | None, fraction: float | None) -> Formula:
        over_time = self._fact.measures[name].over_time
        if over_time == "average" and function not in ("sum", "count"):
            hint = "For others, write a formula such as avg(MEASURE per date.day)."
            raise UsageError("`over_time: average` takes sums and plain counts.", hint=hint)
        column = None if value is None else self._sums.get(name) or self._column(name, value)
        return Aggregate(self._table.name, function, column, fraction, over_time)

    def _column(self, measure: str, value: exp.Expr) -> str:
        plain = value.name if isinstance(value, exp.Column) else None
        spellings = {value.sql(DIALECT), *([plain] if plain else [])}
        for column, sql in (self._table.attributes | self.columns).items():
            if sql in spellings:
                return column
        names = [plain] if plain and not plain.startswith("_") else []
        names += [f"{measure}_input", *(f"{measure}_input_{n}" for n in range(2, len(self._taken) + 3))]
        return self._add(next(name for name in names if name.casefold() not in self._taken), value)

    def _add(self, column: str, value: exp.Expr) -> str:
        self._taken.add(column.casefold())
        self.columns[column] = value.sql(DIALECT)
        return column


def _check_references(measures: dict[str, StarMeasure], problems: Problems) -> None:
    by_folded = {name.casefold(): name for name in measures}
    uses: dict[str, list[str]] = {}
    for measure in measures.values():
        uses[measure.name] = []
        for name in _names_in(measure.formula):
            if name.casefold() in by_folded and by_folded[name.casefold()] != measure.name:
                uses[measure.name].append(by_folded[name.casefold()])
                continue
            others = [other for other in measures if other != measure.name]
            hint = f"To add up a column, write sum({name})." if measure.fact else suggest(name, others)
            place = measure.place
            problems.add(place, f"{measure.name} uses {name!r}, which is not another measure.", hint)
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        place = measures[cycle[0]].place
        problems.add(place, f"These measures are defined in a circle: {' → '.join(cycle)}.")


def _names_in(formula: Formula) -> Iterable[str]:
    return (node.name for node in walk(formula) if isinstance(node, MeasureName))
