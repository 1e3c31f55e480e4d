"""Drafting a fact. Each step takes the columns that it uses out of those that are still free."""

from dataclasses import dataclass

from starlode.etl.drafting import additivity, dates, flat, gauges, measures
from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.arrange import Arrangement
from starlode.etl.drafting.currencies import split_by_currency
from starlode.etl.drafting.dimensions import left_out
from starlode.etl.drafting.documents import document_amounts, document_count, document_fact, is_document
from starlode.etl.drafting.joins import Joins
from starlode.etl.drafting.kinds import GROUPED, MEASURED, Kind
from starlode.etl.drafting.names import Namer, about_same
from starlode.etl.drafting.roles import bridged_roles, conformed_roles, linked_roles
from starlode.etl.drafting.sketch import Fact, Measure, Role, Sketch
from starlode.etl.drafting.table import Column, Table
from starlode.etl.drafting.wide import unpivot_periods
from starlode.warehouse.text import counted


@dataclass(frozen=True)
class _Study:
    date: Column | None  # on which a row happened
    documents: list[Column]  # numbers of orders and the like; `repeated` belongs to the first
    keys: list[Column]  # of lasting things
    numbers: list[Column]  # the columns that may hold a line's own amounts
    repeated: list[Column]
    products: list[additivity.Product]
    averaged: dict[Column, str]  # numbers that their values keep from being summed, each with the reason


def draft_facts(sketch: Sketch, plan: Arrangement, joins: Joins, source: Table) -> list[Fact]:
    """The fact for the rows of `source`, and one for its documents if they have amounts of their own."""
    table = joins.view(source)
    fact = Fact(sketch.names.take(*_fact_names(source)), source.name)
    # A header's amounts belong to its own fact.
    theirs = plan.headers - {source.name}
    free = [c for c in table.columns.values() if c.kind not in MEASURED or c.origin not in theirs]
    is_wide = unpivot_periods(table, source, fact, free)
    linked = [*linked_roles(sketch, plan, joins, table, free), *bridged_roles(sketch, plan, joins, table)]
    found = _study(table, free, is_wide=is_wide)

    copies = [column for column in free if found.date and dates.repeats_date(table, column, found.date)]
    settled = (found.date, *found.documents, *found.repeated, *copies)
    free = [column for column in free if column not in settled]
    keyed = list(flat.keyed_roles(sketch, table, free, found.keys))
    free += filter(None, [found.date])
    fact.roles += dates.date_roles(sketch, table, free, found.date)
    if not fact.roles and not is_wide and (period := dates.period_role(free)):
        fact.roles.append(period)
    is_dated = bool(fact.roles)
    fact.roles += [*linked, *keyed, *flat.keyless_roles(sketch, table, free)]
    fact.roles += list(conformed_roles(sketch, plan, table, fact, free))

    attributes = [*found.documents, *(c for c in free if c.kind in GROUPED and not _counts_rows(c))]
    _put_attributes(table, fact, attributes, keyed)
    measured = [] if is_wide else [column for column in free if column.kind in MEASURED]
    if not is_wide:
        fact.key = _key(source)
        grain = [c for role in fact.roles for c in role.columns] + [
            c for c in attributes if c.kind is not Kind.ID
        ]
        measures.settle_balances(table, measured, grain if is_dated else None, found.date)
        fact.measures += measures.line_amounts(found.numbers, found.products)
        fact.measures += measures.column_measures(
            measured, found.averaged, gauges.find_doubtful(table, measured)
        )
        fact.measures += map(document_count, found.documents[:1])
    fact.measures.append(Measure("row_count", "count(*)"))
    unused = [c for c in (*free, *copies) if c not in (*attributes, *measured) and c.origin == source.name]
    fact.comments += filter(None, [left_out(unused), *measures.sentinels(measured)])
    facts = [fact]
    if found.repeated:
        facts.append(document_fact(sketch, table, fact, found.documents[0], found.repeated))
    for each in facts:
        split_by_currency(each, table, plan.tables)
    return facts


def _fact_names(source: Table) -> list[str]:
    """A folder called `exports` says nothing about what its rows are."""
    is_vague = source.name in known.FOLDER
    kinds = {column.kind for column in source.columns.values()}
    is_trade = {Kind.QUANTITY, Kind.PRICE} <= kinds
    return [*(["lines"] if is_vague and is_trade else []), source.name, f"{source.name}_facts"]


def _study(table: Table, free: list[Column], *, is_wide: bool) -> _Study:
    """Compare the columns with each other, and correct the kinds that their names suggested."""
    date = dates.main_date(free)
    own = [column for column in free if column.origin == table.name]
    products = additivity.find_products(table, own)
    additivity.settle_products(products)
    additivity.find_codes(table, free, date)
    additivity.find_readings(own, date)
    averaged = {} if is_wide else gauges.find_gauges(own)
    keys = [
        column
        for column in free
        if column.kind is Kind.ID and 1 < column.values.distinct < table.rows
        if not known.POSITION.among(column.terms)
    ]
    documents = {
        key: [] if is_wide else document_amounts(table, own, key)
        for key in keys
        if is_document(table, key, date)
    }
    ordered = sorted(documents, key=lambda document: not documents[document])
    repeated = documents[ordered[0]] if ordered else []
    own = [column for column in own if column not in repeated]
    things = [c for c in table.columns.values() if c not in documents and c.values.distinct < table.rows]
    averaged |= additivity.find_properties(table, own, things)
    averaged |= {} if is_wide else gauges.find_unit_prices(table, own)
    keys = [key for key in keys if key not in documents]
    return _Study(date, ordered, keys, own, repeated, products, averaged)


def _counts_rows(column: Column) -> bool:
    return column.values.is_unique and known.POSITION.among(column.terms) and column.values.is_number


def _key(table: Table) -> list[str]:
    """Only a key that is sure to last: under a row number that restarts, a later file would replace rows."""
    if table.key_is_declared:
        return list(table.key)
    columns = [table.columns[name] for name in table.key]
    return [
        column.name
        for column in columns
        if column.values.is_unique
        and column.kind is Kind.ID
        and about_same(column.name, table.name)
        and known.DOCUMENT.among(column.terms)
    ]


def _put_attributes(table: Table, fact: Fact, columns: list[Column], keyed: list[Role]) -> None:
    namer = Namer(
        [*fact.attributes, *(name for role in fact.roles for name in (role.name, f"{role.name}_key"))]
    )
    for column in columns:
        name = namer.take(column.title, f"{column.origin}_{column.title}")
        fact.attributes.put(
            name, column.name, *(_why_not_moved(table, column, role.columns[0]) for role in keyed)
        )


def _why_not_moved(table: Table, column: Column, key: Column) -> str | None:
    dependency = table.dependencies.of(key.name).get(column.name)
    if dependency is None or not dependency.holds(0.9):
        return None
    if dependency.keyless:
        reason = f"{counted(dependency.keyless, 'row')} with no {key.name} would lose it"
    else:
        reason = f"it differs between the rows of {counted(dependency.conflicts, 'value')} of {key.name}"
    return f"{column.name} stays on the fact, because {reason}."
