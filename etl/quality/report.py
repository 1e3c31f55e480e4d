"""The report: each source, then each table of the star, under the five aspects."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from starlode.etl.drafting.dates import main_date
from starlode.etl.drafting.document import Block, render
from starlode.etl.quality import rows as row_findings
from starlode.etl.quality import star as star_findings
from starlode.etl.quality.finding import ASPECTS, Aspect, Finding, tally
from starlode.etl.quality.sources import rows_to_assess
from starlode.etl.quality.suggest import suggest_checks, suggest_freshness
from starlode.etl.quality.values import column_findings
from starlode.warehouse.connection import Connection
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.model.checks import Checks
from starlode.warehouse.model.model import Model, ModelFile
from starlode.warehouse.progress import progress
from starlode.warehouse.quoting import literal
from starlode.warehouse.store.snapshot import Snapshot

_OF_DIMENSIONS: tuple[Aspect, ...] = ("completeness", "validity", "consistency", "duplicates")
_OF_FACTS: tuple[Aspect, ...] = ("completeness", "consistency")  # the rest is judged in their sources


@dataclass(frozen=True)
class Assessed:
    """One source or table."""

    name: str
    rows: int  # what a finding's rows are a share of
    findings: Sequence[Finding]
    checks: Block


def assess(
    connection: Connection,
    model_file: ModelFile,
    snapshot: Snapshot | None,
    names: Sequence[str],
    today: dt.date,
) -> list[Assessed]:
    """Those of `names`, or all. Without a `snapshot` there is no star, and the sources are read."""
    kinds = ("file", "database", "python") if snapshot else ("file", "database")
    sources = [name for name, source in model_file.model.sources.items() if source.kind in kinds]
    dimensions = (
        {d.table: d for d in snapshot.star.dimensions.values() if not d.is_calendar} if snapshot else {}
    )
    facts = {fact.table: fact for fact in snapshot.star.facts.values()} if snapshot else {}
    known = [*sources, *dimensions, *facts]
    for name in names:
        if name.casefold() not in map(str.casefold, known):
            raise UsageError(f"There is no source or table {name!r} to assess.", hint=suggest(name, known))
    wanted = [name for name in known if not names or name.casefold() in map(str.casefold, names)]

    assessed = []
    with progress("Assessing", len(wanted)) as task:
        for name in wanted:
            if snapshot is None or name in sources:
                assessed.append(_source(connection, model_file, snapshot, name, today))
            elif name in dimensions:
                members = star_findings.members(snapshot, dimensions[name])
                [(rows,)] = connection.execute(f"SELECT count(*) FROM {members}").fetchall()
                found = star_findings.dimension_findings(connection, snapshot, dimensions[name])
                assessed.append(Assessed(name, rows, _in_order(list(found), _OF_DIMENSIONS), Block()))
            else:
                found = star_findings.fact_findings(connection, snapshot, facts[name], today)
                rows = snapshot.manifest.tables[name].rows
                assessed.append(Assessed(name, rows, _in_order(list(found), _OF_FACTS), Block()))
            task.advance()
    return assessed


def checks_text(assessed: Sequence[Assessed]) -> str:
    sources = Block(**{each.name: Block(checks=each.checks) for each in assessed if each.checks})
    heading = "Checks that every row passes today. Copy those that should always hold into starlode.yaml."
    return render(Block(sources=sources), [heading if sources else "There are no further checks to suggest."])


def _source(
    connection: Connection, model_file: ModelFile, snapshot: Snapshot | None, name: str, today: dt.date
) -> Assessed:
    source = rows_to_assess(connection, model_file, name, snapshot)
    table = source.table
    declared = model_file.model.sources[name].checks or Checks()
    orders = list(row_findings.date_orders(table))
    findings = [
        *(_rejected(connection, source.rejects, source.read) if source.rejects else ()),
        *(finding for column in table.columns.values() for finding in column_findings(table, column, today)),
        *row_findings.conflicts(table),
        *row_findings.misordered(table, orders),
        *(row_findings.duplicates(table, source.files) if table.rows else ()),
    ]
    references = dict(_sound_references(connection, snapshot, model_file.model, name)) if snapshot else {}
    checks = suggest_checks(table, declared, orders, references) if table.rows else Block()
    date = main_date(list(table.columns.values()))
    if date and (days := row_findings.days_of(table, date, today)):
        findings += row_findings.timeliness(date.name, days, today)
        if not declared.freshness and any(fact.source == name for fact in model_file.model.facts.values()):
            checks.put("freshness", suggest_freshness(date, days, today))
    else:
        findings.append(Finding("timeliness", None, "no date to judge by"))
    return Assessed(name, table.rows, _in_order(findings, ASPECTS), checks)


def _rejected(connection: Connection, rejects: str, read: int) -> Iterator[Finding]:
    columns = connection.execute(
        f'SELECT DISTINCT "column" FROM ({rejects}) ORDER BY 1 NULLS FIRST'
    ).fetchall()
    for (column,) in columns:
        cases = (
            f"SELECT 'row ' || min(_row) || ': ' || reason AS example, count(DISTINCT (_file, _row)) AS n "
            f'FROM ({rejects}) WHERE "column" IS NOT DISTINCT FROM {literal(column)} GROUP BY reason'
        )
        yield from (
            replace(found, of=read) for found in tally(connection, "validity", column, "rejected", cases)
        )


def _sound_references(
    connection: Connection, snapshot: Snapshot, model: Model, source: str
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each dimension from another source that has all the keys which this one's facts refer to."""
    for name, fact in model.facts.items():
        table = snapshot.star.facts[name]
        for role, spec in fact.dimensions.items() if fact.source == source else ():
            link, dimension = table.links[role], model.dimensions[spec.dimension or role]
            is_plain = dimension.key and dimension.source != source and not (spec.bridge or spec.level)
            if is_plain and not star_findings.inferred_references(connection, snapshot, table, link):
                yield link.dimension, spec.key


def _in_order(findings: Sequence[Finding], aspects: Sequence[Aspect]) -> list[Finding]:
    """By aspect, with a line for each of `aspects` under which nothing was found."""
    clear = [Finding(a, None, "nothing found", 0) for a in aspects if all(f.aspect != a for f in findings)]
    return sorted([*findings, *clear], key=lambda finding: ASPECTS.index(finding.aspect))
