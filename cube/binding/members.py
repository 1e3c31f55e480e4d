"""From the members that a user names to conditions on them."""

import datetime as dt
import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Protocol

from starlode.cube.bound import Condition
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Key, Level
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.quoting import identifier, literal, literals
from starlode.warehouse.star.star import ANCESTOR_COLUMN

UNKNOWN = "(unknown)"

_NUMBER = re.compile(r"[-+]?(\d{1,38}\.?\d{0,38}|\.\d{1,38})")
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


class Members(Protocol):
    """The little that binding must know of the data."""

    def existing(self, key: Key, values: Collection[object]) -> set[object]:
        """Those of `values` that are members."""

    def like(self, key: Key, text: str) -> list[str]:
        """Members to suggest for `text`."""


class AnyMember:
    """Stands in for the data where only a model is being checked."""

    def existing(self, key: Key, values: Collection[object]) -> set[object]:
        return set(values)

    def like(self, key: Key, text: str) -> list[str]:
        return []


class NoSuchMember(UsageError):
    pass


def typed(text: str, kind: str) -> object | None:
    """`text` as a value of a column's type, if it is one."""
    try:
        if kind == "DATE":
            return dt.date.fromisoformat(text)
        if kind.startswith("TIMESTAMP"):
            return dt.datetime.fromisoformat(text)
        if kind in ("DOUBLE", "FLOAT"):
            return float(text)
    except ValueError:
        return None
    if kind == "BOOLEAN":
        return _TRUTHS.get(text.lower())
    if kind.startswith("DECIMAL") or kind.endswith(("INT", "INTEGER")):
        return Decimal(text) if _NUMBER.fullmatch(text) else None
    return text


def naming_keys(catalog: Catalog, level: Level) -> list[Key]:
    """The columns whose values name a member of `level`: for a bare role its key, and then its label."""
    if len(level.keys) == 1:
        return [level.keys[0]]
    business_key, shown = catalog.roles[level.owner].business_key, level.outputs[0]
    keys = [Key(level.owner, business_key[0])] if len(business_key) == 1 else []
    keys += [shown.key] if shown.fallback else []
    if not keys:
        parts = " and ".join(key.name for key in level.keys)
        raise UsageError(f"A member of {level.name} has no single name.", hint=f"Filter on {parts}.")
    return keys


def find_members(
    catalog: Catalog, members: Members, level: Level, names: Sequence[str], *, is_guess: bool = False
) -> dict[Key, list[object]]:
    """The values that `names` stand for, by column. None is the unknown member.

    A guess that fails is spared the search for the nearest members.
    """
    keys = naming_keys(catalog, level)
    found: dict[Key, list[object]] = {}
    missing = list(dict.fromkeys(names))
    for key in keys:
        values = {name: typed(name, catalog.type_of(key)) for name in missing}
        existing = members.existing(key, [value for value in values.values() if value is not None])
        missing = [name for name in missing if values[name] not in existing]
        if existing:
            found[key] = [value for value in values.values() if value in existing]
    for name in missing:
        if name.lower() not in (UNKNOWN, ""):
            nearest = (near for key in reversed(keys) for near in members.like(key, name))
            hint = None if is_guess else suggest(name, nearest)
            raise NoSuchMember(f"{level.name} has no member {name!r}.", hint=hint)
        found.setdefault(keys[0], []).append(None)
    return found


def among(values: dict[Key, list[object]], text: str, *, negated: bool = False) -> Condition:
    """Rows with one of `values`, or all others, the unknown member included."""
    tests: list[tuple[Key, str]] = []
    for key, wanted in values.items():
        known = [value for value in wanted if value is not None]
        tests += [(key, f" = {literal(known[0])}")] if len(known) == 1 else []
        tests += [(key, f" IN ({literals(known)})")] if len(known) > 1 else []
        tests += [(key, " IS NULL")] if None in wanted else []
    parts = [part for key, test in tests for part in (" OR ", key, test)][1:]
    if negated:
        return Condition(("(", *parts, ") IS NOT TRUE"), text)
    if len(tests) > 1:
        return Condition(("(", *parts, ")"), text)
    members = [value for wanted in values.values() for value in wanted]
    is_one = len(members) == 1 and isinstance(members[0], str)
    return Condition(tuple(parts), text, member=str(members[0]) if is_one else None)


def compared(
    catalog: Catalog, members: Members, level: Level, limits: Sequence[tuple[str, str]], text: str
) -> Condition:
    """Members on the given side of each limit, in the level's own order."""
    key = naming_keys(catalog, level)[0]
    order = catalog.order_of(key)
    parts: list[str | Key] = []
    for operator, name in limits:
        value = typed(name, catalog.type_of(key))
        if order and name not in order:
            find_members(catalog, members, level, [name])
        if value is None:
            kind = catalog.type_of(key).partition("(")[0].lower()
            raise NoSuchMember(f"{name!r} cannot be compared with {level.name}, which is of type {kind}.")
        by_value: list[str | Key] = [key, f" {operator} {literal(value)}"]
        parts += [" AND ", *(_in_order(key, order, operator, name, by_value) if order else by_value)]
    return Condition(tuple(parts[1:]), text)


def _in_order(
    key: Key, order: Sequence[str], operator: str, name: str, by_value: list[str | Key]
) -> list[str | Key]:
    """Members that the model does not place follow the others, by value."""
    place: list[str | Key] = [f"list_position({literal(order)}, CAST(", key, " AS VARCHAR))"]
    is_after = operator.startswith(">")
    if name not in order:
        return ["(", *place, " IS NULL AND " if is_after else " IS NOT NULL OR ", *by_value, ")"]
    test = f", {len(order) + 1}) {operator} {order.index(name) + 1}"
    return [key, " IS NOT NULL AND coalesce(", *place, test]


def under(catalog: Catalog, role: str, roots: Condition) -> Condition:
    """The members that `roots` admits, and all below them."""
    dimension = catalog.roles[role]
    if not dimension.parent:
        raise UsageError(
            f"Nothing is under a member of {role}.", hint="`under` needs a dimension with a `parent`."
        )
    member = identifier(dimension.key_column)
    subtree = (
        f"SELECT tree.{member} FROM {identifier(dimension.tree_table)} AS tree"
        f" JOIN {identifier(dimension.table)} AS root ON root.{member} = tree.{ANCESTOR_COLUMN}"
        f" WHERE {roots.sql(lambda key: 'root.' + identifier(key.column))}"
    )
    tables = (dimension.tree_table, dimension.table)
    return Condition((Key(role, dimension.key_column), f" IN ({subtree})"), roots.text, tables=tables)
