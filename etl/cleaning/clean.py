"""Cleaning a source: its steps in their order.

    unpivot → trim, case, map, missing → where, duplicates, sample
            → outliers, fill, smooth, normalize, bands → the same column steps for each new column

Spellings are settled before rows are compared, and rows are chosen before anything is fitted to them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from starlode.etl.cleaning import bins, estimate, standardise
from starlode.etl.cleaning import rows as row_steps
from starlode.etl.cleaning.column import Column
from starlode.etl.cleaning.fitted import Fitted
from starlode.etl.cleaning.pipeline import Change, Pipeline, Step
from starlode.etl.engine import Engine
from starlode.warehouse.connection import Connection
from starlode.warehouse.model.cleaning import Cleaning
from starlode.warehouse.model.model import ModelFile
from starlode.warehouse.quoting import identifier

Steps = Mapping[str, Callable[[Column], Change | None]]

_STANDARDISING: Steps = {
    "trim": standardise.trim,
    "case": standardise.case,
    "map": standardise.map_values,
    "missing": standardise.missing,
}
_FITTED: Steps = {
    "outliers": estimate.outliers,
    "fill": estimate.fill,
    "smooth": bins.smooth,
    "normalize": estimate.normalize,
    "bands": bins.bands,
}


@dataclass(frozen=True)
class Cleaned:
    """Rows read + `added` = the rows of `sql` + those of `rejected` + `filtered`."""

    sql: str
    fitted: Fitted
    steps: tuple[Step, ...] = ()
    rejected: str | None = None  # a SELECT of _file, _row, "column", value, reason

    @property
    def filtered(self) -> int:
        return sum(step.count for step in self.steps if step.effect == "filtered out")

    @property
    def added(self) -> int:
        return sum(step.count for step in self.steps if step.effect == "added")


def clean(
    connection: Connection,
    model_file: ModelFile,
    source: str,
    rows: str,
    fitted: Fitted | None = None,
    earlier: str | None = None,
    *,
    count: bool = True,
    engine: Engine | None = None,
) -> Cleaned:
    """Apply the `clean` section of `source` to the SELECT `rows`, which has the columns _file and _row.

    What `fitted` lacks is fitted on `rows`. `earlier` selects the source's rows of earlier loads, of
    which a row may be a duplicate. Without `count`, the steps are not counted, which saves a scan.
    """
    cleaning = model_file.model.sources[source].clean
    if cleaning is None:
        return Cleaned(rows, Fitted())
    place, engine = ("sources", source, "clean"), engine or Engine(connection)
    pipeline = Pipeline(engine, model_file, place, rows, fitted.fits if fitted else {}, count=count)
    columns = _prepare(pipeline, cleaning)
    if cleaning.duplicates:
        if earlier:
            before = Pipeline(engine, model_file, place, earlier, pipeline.fits, count=False)
            _prepare(before, cleaning)
            earlier = before.sql
        row_steps.duplicates(pipeline, cleaning.duplicates, earlier)
    if cleaning.sample:
        row_steps.sample(pipeline, cleaning.sample)
    _apply(pipeline, _FITTED, columns)
    _apply(pipeline, {**_STANDARDISING, **_FITTED}, _derive(pipeline, cleaning, columns))
    pipeline.finish()
    rejected = " UNION ALL ".join(pipeline.rejects) or None
    return Cleaned(pipeline.sql, Fitted(pipeline.fits), tuple(pipeline.steps), rejected)


def _prepare(rows: Pipeline, cleaning: Cleaning) -> list[Column]:
    """Run the steps that come before `duplicates`, and return the source's columns that have rules."""
    if cleaning.unpivot:
        row_steps.unpivot(rows, cleaning.unpivot)
    columns: dict[str, Column] = {}
    for key, rules in cleaning.columns.items():
        if rules.origin is None:
            if (name := rows.column(key, "columns", key)) in columns:
                raise rows.error(("columns", key), f"{name} is listed twice.", "Put its steps together.")
            columns[name] = Column(rows, name, key, rules, _choice_of_rows(cleaning))
    _apply(rows, _STANDARDISING, list(columns.values()))
    if cleaning.where:
        row_steps.where(rows, cleaning.where)
    return list(columns.values())


def _derive(rows: Pipeline, cleaning: Cleaning, columns: list[Column]) -> list[Column]:
    """Add the new columns, each a copy of a cleaned one."""
    origin_rules = {column.name: column.rules for column in columns}
    derived, copies = [], []
    for key, rules in cleaning.columns.items():
        if rules.origin is not None:
            origin = rows.column(rules.origin, "columns", key, "from")
            upstream = (_choice_of_rows(cleaning), origin_rules.get(origin))
            derived.append(Column(rows, rows.new_column(key, "columns", key), key, rules, upstream))
            copies.append(f"{identifier(origin)} AS {identifier(key)}")
    if copies:
        rows.select(f"*, {', '.join(copies)}")
    return derived


def _apply(rows: Pipeline, steps: Steps, columns: list[Column]) -> None:
    """Each step changes all its columns in one SELECT, so the SQL stays shallow however many there are."""
    for name, step in steps.items():
        rows.change(name, {column.name: change for column in columns if (change := step(column))})


def _choice_of_rows(cleaning: Cleaning) -> object:
    return (cleaning.unpivot, cleaning.where, cleaning.duplicates, cleaning.sample, cleaning.fit_version)
