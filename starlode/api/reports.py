"""Reports: named queries run on one snapshot, and written as a workbook or a page."""

import datetime as dt
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from starlode.api.queries import CubeQuery
from starlode.cube.cube import Cube
from starlode.cube.reports import plan_report
from starlode.warehouse.errors import DataError, UsageError, suggest
from starlode.warehouse.files import check_target, writing
from starlode.warehouse.results.page import page_lines
from starlode.warehouse.results.result import Result
from starlode.warehouse.results.writing import line_chunks


@dataclass(frozen=True)
class ReportResult:
    title: str
    about: tuple[str, ...]  # sentences on where its numbers come from
    parts: dict[str, Result]  # by heading

    def write(self, path: str | PathLike[str]) -> list[str]:
        """Write .xlsx or .html, whole or not at all. Returns notes about the file."""
        target = Path(path)
        if target.suffix.lower() not in (".xlsx", ".html"):
            raise UsageError(
                f"A report cannot be written as {target}.", hint="End its name with .xlsx or .html."
            )
        check_target(target)
        with writing(target) as unfinished:
            if target.suffix.lower() == ".xlsx":
                from starlode.warehouse.results.workbook import write_workbook

                return write_workbook(unfinished, self.parts, [self.title, *self.about], charts=True)
            with unfinished.open("wb") as file:
                file.writelines(line_chunks(page_lines(self.title, self.parts, self.about)))
        return []

    def __repr__(self) -> str:
        parts = (f"{heading}\n{result!r}" for heading, result in self.parts.items())
        return "\n\n".join(["\n".join([self.title, *self.about]), *parts])


def report(cube: Cube, name: str, period: str | int | dt.date | None) -> ReportResult:
    reports = cube.catalog.model.reports
    known = next((own for own in reports if own.casefold() == name.casefold()), None)
    if known is None:
        hint = f"{suggest(name, reports)} A new report takes effect at the next `starlode load`."
        raise UsageError(f"The model has no report {name!r}.", hint=hint)
    defined = reports[known]
    plan = plan_report(cube.catalog, defined, defined.period if period is None else str(period))
    if plan.is_outside:
        raise DataError(
            " ".join([f"The report has no facts for {plan.period}.", *plan.notes]),
            hint='Load that period, or choose another, such as --period "latest month".',
        )
    parts = {
        _heading(own): CubeQuery(lambda: cube, query).result().held() for own, query in plan.queries.items()
    }
    if not any(map(_has_values, parts.values())):
        raise DataError(
            f"Every part of the report is empty{f' for {plan.period}' if plan.period else ''}.",
            hint="See `starlode status` for what is loaded, and check the conditions of its queries.",
        )
    title = defined.title or _heading(known)
    loaded_at = dt.datetime.fromisoformat(cube.snapshot.loaded_at)
    source = f"From snapshot {cube.snapshot.id}, loaded at {loaded_at:%Y-%m-%d %H:%M} UTC."
    return ReportResult(f"{title}, {plan.period}" if plan.period else title, (source, *plan.notes), parts)


def _has_values(result: Result) -> bool:
    """A query without levels has a row even where there are no facts, and its counts are then 0."""
    rows = result.relation().limit(2).fetchall()
    shown = [at for at, field in enumerate(result.fields) if field.kind in ("level", "measure")]
    return len(rows) > 1 or any(row[at] for row in rows for at in shown)


def _heading(name: str) -> str:
    """`top_products` reads `Top products`. Anything that is not such a name stands as written."""
    return name.replace("_", " ").capitalize() if name.isidentifier() and name.islower() else name
