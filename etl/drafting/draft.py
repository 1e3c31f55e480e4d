"""Drafting a model: the stages.

gather    arguments → tables, each column with a profile of its values and a kind
link      keys and foreign keys
arrange   which tables are facts, headers, calendars and bridges
facts     for each fact: its lookups, roles, dimensions, attributes and measures
render    commented YAML
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from starlode.etl.drafting.arrange import arrange
from starlode.etl.drafting.dates import CALENDAR
from starlode.etl.drafting.document import Block, render
from starlode.etl.drafting.facts import draft_facts
from starlode.etl.drafting.gather import gather
from starlode.etl.drafting.joins import Joins
from starlode.etl.drafting.links import link_tables
from starlode.etl.drafting.sketch import Sketch, facts_section
from starlode.warehouse.connection import Connection
from starlode.warehouse.progress import progress

_HEADING = (
    "Drafted by `starlode init` from names and values, so check that each sum means something. "
    "Rename and remove freely: the next load applies the changes."
)


@dataclass(frozen=True)
class Draft:
    """A drafted model, and what to tell its owner."""

    text: str
    dimensions: tuple[str, ...]
    measures: Mapping[str, tuple[str, ...]]  # by fact
    notes: tuple[str, ...]  # tables that were left out, and values to look at
    to_do: tuple[str, ...]  # what must be done before a load

    def __str__(self) -> str:
        return self.text


def draft_model(
    connection: Connection,
    arguments: Sequence[str],
    project: Path,
    only: Sequence[str],
    settings: Mapping[str, Any],
) -> Draft:
    found = gather(connection, arguments, project, only, settings)
    with progress("Finding keys and hierarchies"):
        link_tables(found.tables)
        plan = arrange(found.tables)
        sketch, joins = Sketch(source_names=found.names), Joins(plan)
        # Headers go first: a dimension that they share with their lines takes its members from them.
        order = sorted(plan.facts, key=lambda table: (table.name not in plan.headers, -len(table.columns)))
        drafted = {table: draft_facts(sketch, plan, joins, table) for table in order}
    facts = [fact for table in plan.facts for fact in drafted[table]]

    sources, used = Block(), list(filter(joins.is_used, found.tables))
    for table in used:
        sources.put(table.name, table.source, *table.comments, *table.warnings, *table.to_do)
    for name, source in sketch.sql_sources.items():
        sources.put(name, source, *sketch.sql_sources.comments[name])
    dimensions = Block()
    if any(role.dimension == CALENDAR for fact in facts for role in fact.roles):
        dimensions[CALENDAR] = Block(type="date")
    for name, dimension in sketch.dimensions.items():
        dimensions.put(name, dimension, *sketch.dimensions.comments[name])
    section = facts_section(facts)

    unused = [table.name for table in found.tables if not joins.is_used(table)]
    notes = [*found.skipped, *([f"No fact needs these tables: {', '.join(unused)}."] if unused else [])]
    warnings = [f"{table.name}: {text}" for table in used for text in table.warnings]
    to_do = [f"{table.name}: {text}" for table in used for text in table.to_do]
    text = render(
        Block(sources=sources, dimensions=dimensions, facts=section), [_HEADING, *found.to_do, *notes]
    )
    measures = {name: tuple(section.block(name).block("measures")) for name in section}
    return Draft(text, tuple(dimensions), measures, (*notes, *warnings), (*found.to_do, *to_do))
