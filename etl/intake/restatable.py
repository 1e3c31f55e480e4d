"""The columns in which a second export of the same events may differ from the first."""

from collections.abc import Mapping

from starlode.etl.intake.uses import facts_fed
from starlode.etl.origins import aggregates_of, columns_behind, role_texts
from starlode.etl.run import Run
from starlode.etl.values import is_number, is_time
from starlode.warehouse.quoting import identifier


def restatable(run: Run, source: str, rows: str, columns: Mapping[str, str], date: str | None) -> list[str]:
    """Amounts, the time of the export, a count of its rows, and a column that one of the files lacks.

    `repeated_rows: skip` says that rows with different amounts are different events.
    """
    levels, amounts = {date, *member_columns(run, source, columns)}, set[str]()
    for name in facts_fed(run, source):
        spec = run.model.facts[name]
        levels.update(columns_behind(run, spec.source, run.star.facts[name].attributes.values(), columns))
        amounts.update(columns_behind(run, spec.source, _summed(run, name), columns))
    if run.model.sources[source].repeated_rows:
        amounts.clear()
    tests = {}
    for column, kind in columns.items():
        name = identifier(column)
        signs = [f"min(count({name})) OVER () = 0 AND max(count({name})) OVER () > 0"]
        if column not in levels and is_time(kind):
            signs.append(f"bool_and(min({name}) = max({name})) OVER ()")
        elif column not in levels and is_number(kind):
            gap = f"{name}::DOUBLE - _row"
            counts = f"bool_and(min({gap}) = max({gap}) AND max({gap}) < 0 AND count(*) > 1) OVER ()"
            signs.append("TRUE" if column in amounts else counts)
        tests[column] = " OR ".join(f"({sign})" for sign in signs)
    found = run.fetch(f"SELECT {', '.join(tests.values())} FROM ({rows}) GROUP BY _file LIMIT 1")
    ignored = [
        name for row in found for name, is_so in zip(tests, row, strict=True) if is_so and name != date
    ]
    if len(ignored) == len(columns):  # then what seems to count the rows is all that identifies them
        return [name for name in ignored if name in amounts or not is_number(columns[name])]
    return ignored


def member_columns(run: Run, source: str, columns: Mapping[str, str]) -> set[str]:
    """The columns by which the source's facts name members of dimensions."""
    return {
        column
        for name in facts_fed(run, source)
        for link in run.star.facts[name].links.values()
        for column in columns_behind(
            run, run.model.facts[name].source, role_texts(run.model, run.star, name, link), columns
        )
    }


def _summed(run: Run, name: str) -> list[str]:
    """What the fact's measures take as numbers. A column that is only counted may be an identifier."""
    fact = run.star.facts[name]
    return [
        fact.inputs[aggregate.column]
        for _, aggregate in aggregates_of(run.star, name)
        if aggregate.column in fact.inputs and aggregate.function not in ("count", "count_distinct")
    ]
