"""Lookups: a table as the load will see it, with the columns that other tables add."""

from dataclasses import replace

from starlode.etl.drafting.arrange import Arrangement
from starlode.etl.drafting.currencies import currency_columns
from starlode.etl.drafting.document import Value, one_or_list
from starlode.etl.drafting.kinds import MEASURED, Kind
from starlode.etl.drafting.labels import is_plain_name, label_of
from starlode.etl.drafting.names import singular, subject
from starlode.etl.drafting.table import Column, Link, Table
from starlode.warehouse.quoting import identifier, identifiers

_SNOWFLAKE_COLUMNS = 14  # a wider table is a thing in its own right, of which only the name is brought in


class Joins:
    """Writes each `lookup` into its table's source, and so knows which tables the model uses."""

    def __init__(self, plan: Arrangement) -> None:
        self._plan = plan
        self._views: dict[str, Table] = {}
        self._names: dict[str, list[str]] = {}  # all of a view's columns, also those that are of no use
        self._on_fact_side = plan.headers | {fact.name for fact in plan.facts}
        self._dimensions = {link.target for name in self._on_fact_side for link in plan.tables[name].links}

    def is_used(self, table: Table) -> bool:
        return table.name in self._names

    def use(self, table: Table) -> None:
        self._names.setdefault(table.name, list(table.columns))

    def view(self, table: Table) -> Table:
        if table.name not in self._views:
            self.use(table)
            self._views[table.name] = self._join(table)
        return self._views[table.name]

    def _join(self, table: Table) -> Table:
        names, columns = self._names[table.name], dict(table.columns)
        selected = [f"t.{column.sql}" for column in columns.values()]
        joins: list[str] = []
        links = list(table.links)
        for link in (*self._plan.extensions.get(table.name, ()), *table.links):
            target = self._plan.tables[link.target]
            in_progress = self.is_used(target) and target.name not in self._views
            if in_progress or target.name in table.source.get("lookup", ()) or not self._wants(table, link):
                continue
            other, alias = self.view(target), f"t{len(joins)}"
            table.source.block("lookup").put(target.name, _match(link, target))
            brought = _brought_names(names, target.name, self._names[target.name], target.key)
            names += brought.values()
            for column in self._useful(table, link, other):
                columns[brought[column.name]] = replace(column, name=brought[column.name])
                selected.append(f"{alias}.{column.sql} AS {identifier(brought[column.name])}")
            stays_a_role = bool(self._currency(table, link))
            links = [kept for kept in links if kept != link or stays_a_role]
            if target.name in self._plan.headers:
                renamed = dict(zip(target.key, link.columns, strict=True)) | brought
                links += [
                    Link(tuple(renamed[name] for name in far.columns), far.target) for far in other.links
                ]
            elif link in table.links and not stays_a_role:
                columns |= {
                    n: replace(columns[n], kind=Kind.JOINED) for n in link.columns if n not in table.key
                }
            same = " AND ".join(
                f"t.{identifier(own)}::VARCHAR = {alias}.{identifier(theirs)}::VARCHAR"
                for own, theirs in zip(link.columns, target.key, strict=True)
            )
            one_each = (
                f"SELECT DISTINCT ON ({identifiers(target.key)}) * FROM {other.relation} ORDER BY _file, _row"
            )
            joins.append(f"LEFT JOIN ({one_each}) {alias} ON {same}")
        if not joins:
            return table
        select = f"SELECT t._file, t._row, {', '.join(selected)} FROM {table.relation} t {' '.join(joins)}"
        joined = table.derive(select, columns.values())
        return replace(table, relation=joined.relation, columns=joined.columns, links=links)

    def _wants(self, table: Table, link: Link) -> bool:
        if link not in table.links:
            return True
        if table.name in self._on_fact_side:
            is_date = table.columns[link.columns[0]].kind is Kind.DATE
            is_wanted = not self._plan.is_member_table(link.target) and not is_date
            is_wanted = is_wanted or bool(self._currency(table, link))
        else:
            is_wanted = link.target not in self._on_fact_side
        target = self._plan.tables[link.target]
        return is_wanted and target.is_settled_by(target.key)

    def _currency(self, table: Table, link: Link) -> list[Column]:
        """The column of a dimension, such as an account's currency, that says what a fact's money is in."""
        is_role = table.name in self._on_fact_side and self._plan.is_member_table(link.target)
        if not is_role or link not in table.links or not table.of_kind(MEASURED) or currency_columns(table):
            return []
        target = self._plan.tables[link.target]
        found = [c for c in currency_columns(target) if c.values.is_text and c.name not in target.key]
        return [column for column in found if column.values.distinct > 1][:1]

    def _useful(self, table: Table, link: Link, other: Table) -> list[Column]:
        if currency := self._currency(table, link):
            return currency
        columns = [column for column in other.columns.values() if column.name not in other.key]
        role = singular(" ".join(subject(link.columns[0]))) or other.noun
        if day := self._plan.calendars.get(other.name):
            return [replace(day, own_name=f"{role} date")] if day in columns else []
        if link not in table.links or other.name in self._plan.headers:
            return columns
        label = label_of(other.name, [c for c in columns if c.origin == other.name], other.rows)[-1:]
        if label and (other.name in self._dimensions or other.parent or self._is_wide(other.name)):
            return [replace(label[0], own_name=role)]
        named = {c: replace(c, own_name=other.noun) for c in label if is_plain_name(c, other.name)}
        return [named.get(column, column) for column in columns]

    def _is_wide(self, name: str) -> bool:
        return len(self._plan.tables[name].columns) > _SNOWFLAKE_COLUMNS


def _match(link: Link, target: Table) -> Value:
    pairs = zip(link.columns, target.key, strict=True)
    return one_or_list(
        [own if own.casefold() == theirs.casefold() else f"{own} = {theirs}" for own, theirs in pairs]
    )


def _brought_names(taken: list[str], source: str, columns: list[str], key: tuple[str, ...]) -> dict[str, str]:
    folded = {name.casefold() for name in taken}
    return {
        name: f"{source}_{name}" if name.casefold() in folded else name for name in columns if name not in key
    }
