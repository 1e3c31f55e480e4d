"""Deciding what each table is: a fact, a dimension, or something that serves one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.kinds import GROUPED, SUMMED, Kind
from starlode.etl.drafting.links import FOUND_IF_NAMED, found_share
from starlode.etl.drafting.names import about_same, subject
from starlode.etl.drafting.table import Column, Link, Table


@dataclass(frozen=True)
class Bridge:
    """A table that pairs the values of its `match` columns with members of a dimension."""

    table: Table
    match: tuple[str, ...]
    link: Link


@dataclass
class Arrangement:
    """Any table that is named nowhere here is a dimension if a fact reaches it, and otherwise unused."""

    tables: dict[str, Table]
    facts: list[Table] = field(default_factory=list)
    headers: set[str] = field(default_factory=set)  # documents, such as orders, whose lines are a fact
    calendars: dict[str, Column] = field(default_factory=dict)  # each with its date
    extensions: dict[str, list[Link]] = field(default_factory=dict)  # tables that add columns, by their host
    bridges: list[Bridge] = field(default_factory=list)

    def is_member_table(self, name: str) -> bool:
        return name not in self.headers and name not in self.calendars


def arrange(tables: Sequence[Table]) -> Arrangement:
    plan = Arrangement({table.name: table for table in tables})
    plan.calendars = {table.name: day for table in tables if (day := _calendar_day(table, tables))}
    rest = [table for table in tables if not _is_closure(table, tables)]
    rest = [table for table in rest if not _extends_another(table, rest, plan)]
    pairings = {table.name: _bridges(table, plan) for table in rest if not _referrers(table, rest)}
    plan.bridges = [bridge for found in pairings.values() for bridge in found]
    rest = [table for table in rest if not pairings.get(table.name) and table.name not in plan.calendars]

    leaves = [table for table in rest if not _referrers(table, rest)]
    plan.facts = [table for table in leaves if _records_events(table, plan)] or leaves or rest or [*tables]
    for fact in plan.facts:  # grows, since a header may have a header
        for header in _headers(fact, plan):
            if header.name not in plan.headers and header not in plan.facts:
                plan.headers.add(header.name)
                if header.of_kind(SUMMED) or header.rows > fact.rows:
                    plan.facts.append(header)
    plan.facts.sort(key=lambda fact: fact.name in plan.headers)
    return plan


def _referrers(table: Table, tables: Sequence[Table]) -> list[Table]:
    return [other for other in tables if any(link.target == table.name for link in other.links)]


def _is_dated(table: Table, plan: Arrangement) -> bool:
    return bool(table.of_kind({Kind.DATE})) or any(link.target in plan.calendars for link in table.links)


def _records_events(table: Table, plan: Arrangement) -> bool:
    return bool(table.of_kind(SUMMED) or table.links) or _is_dated(table, plan)


def _calendar_day(table: Table, tables: Sequence[Table]) -> Column | None:
    """The date of a table that has a row for each day and says nothing else."""
    days = [column for column in table.of_kind({Kind.DATE}) if column.values.is_unique]
    described = sum(known.CALENDAR.among(column.terms) for column in table.columns.values())
    named = any(
        term in known.DATE or term in known.CALENDAR or "alend" in term for term in subject(table.name)
    )
    if days and not table.links and (named or described >= 2) and _referrers(table, tables):
        return max(days, key=lambda column: column.values.is_date)
    return None


def _is_closure(table: Table, tables: Sequence[Table]) -> bool:
    """Whether it only spells out the ancestors in another table's tree, which `parent` does."""
    return len(table.columns) <= 3 and any(
        other.parent and other is not table and table.find(other.parent) and table.find(other.key[0])
        for other in tables
    )


def _extends_another(table: Table, tables: Sequence[Table], plan: Arrangement) -> bool:
    """Attach a table that only says more about another's column, such as a list of returned orders."""
    if table.of_kind(SUMMED) or _is_dated(table, plan) or len(table.columns) < 2:
        return False
    for column in table.of_kind(GROUPED):
        others = [other for other in table.columns.values() if other is not column]
        if about_same(column.name, table.name) or any(other.kind is Kind.ID for other in others):
            continue
        hosts = [(host, twin) for host in tables if host is not table and (twin := host.find(column.name))]
        for host, twin in sorted(hosts, key=lambda pair: (pair[0].key != (pair[1].name,), -pair[0].rows)):
            small = len(others) == 1 < len(host.columns) - 1
            adds_to_key = host.key == (twin.name,) and about_same(twin.name, host.name)
            if (
                subject(column.name)
                and (small or adds_to_key)
                and table.is_settled_by([column.name])
                and found_share(table, [column.name], host, [twin.name]) >= FOUND_IF_NAMED
            ):
                table.key = (column.name,)
                plan.extensions.setdefault(host.name, []).append(Link((twin.name,), table.name))
                for other in tables:
                    other.links = [link for link in other.links if link.target != table.name]
                return True
    return False


def _bridges(table: Table, plan: Arrangement) -> list[Bridge]:
    """The ways in which a table of nothing but identifiers may pair things. Facts take those that fit."""

    def is_bookkeeping(column: Column) -> bool:
        is_own_key = table.key == (column.name,) and len(table.columns) > 2
        return is_own_key or (column.values.is_date and known.CHANGED.among(column.terms))

    columns = [column for column in table.columns.values() if not is_bookkeeping(column)]
    if any(column.kind is not Kind.ID for column in columns) or len(table.links) > 2:
        return []
    return [
        Bridge(table, match, link)
        for link in table.links
        if plan.is_member_table(link.target)
        and (match := tuple(column.name for column in columns if column.name not in link.columns))
    ]


def _headers(fact: Table, plan: Arrangement) -> list[Table]:
    """The documents to which the rows of `fact` belong."""

    def is_document(table: Table) -> bool:
        # A list of returns, say, refers to few of the sales, and has no amounts of its own.
        is_larger_fact = (
            table.rows >= fact.rows and table.links and table.of_kind({Kind.AMOUNT, Kind.QUANTITY})
        )
        return known.DOCUMENT.among(subject(table.noun)[-1:]) or bool(
            is_larger_fact and not fact.of_kind(SUMMED)
        )

    def is_event(table: Table) -> bool:
        return not all(known.SIDE_DATE.among(date.terms) for date in table.of_kind({Kind.DATE}))

    targets = [plan.tables[link.target] for link in fact.links if link.target not in plan.calendars]
    dated = [table for table in targets if _is_dated(table, plan) and not table.parent]
    found = list(filter(is_document, dated))
    if found or _is_dated(fact, plan):
        return found
    # Lines without a date have theirs on the document, which is the largest dated table that they refer to.
    return sorted(filter(is_event, dated), key=lambda table: (bool(table.links), table.rows))[-1:]
