"""From the text of a `--where` to conditions: the short forms here, and SQL in `sql_conditions`."""

import re
from collections.abc import Sequence

from starlode.cube.binding import dates
from starlode.cube.binding.members import Members, NoSuchMember, among, compared, find_members, under
from starlode.cube.bound import Condition
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Level
from starlode.warehouse.errors import UsageError, suggest

_OPERATOR = re.compile(r"!=|<=|>=|[=<>]|\s+under\s+", re.IGNORECASE)
_QUOTED = r"""'(?:[^']|'')*'|"(?:[^"]|"")*\""""
_ITEM = re.compile(rf"\s*(?:({_QUOTED})\s*|([^,]*))(,|$)", re.DOTALL)
_BOUND = rf"({_QUOTED}|[^'\"]*?)"
_RANGE = re.compile(rf"{_BOUND}\s*\.\.\s*{_BOUND}")
_ONE_VALUE = re.compile(r"'(?:[^']|'')*'|[^\s'\"()=<>]+")
_MAX_OPERATORS_TRIED = 4  # a level's own name may hold a few


class ConditionBinder:
    def __init__(self, catalog: Catalog, members: Members, facts: Sequence[str]) -> None:
        self.catalog = catalog
        self.facts = facts  # of the query: they decide what `latest` means
        self._members = members

    def bind(self, text: str, within: tuple[str, ...] = ()) -> list[Condition]:
        """The conditions that `text` joins with AND. `within` holds the named filters that led here."""
        text = text.strip()
        if text.startswith("@"):
            return self._named(text[1:], within)
        missed = None
        try:
            if condition := self._short_form(text):
                return [condition]
        except NoSuchMember as error:
            missed = error
        from starlode.cube.binding.sql_conditions import bind_sql

        return bind_sql(self, text, missed)

    def one_of(
        self, level: Level, names: Sequence[str], text: str, *, negated: bool = False, is_guess: bool = False
    ) -> Condition:
        if self.catalog.is_calendar(level.owner):
            return dates.in_dates(self.catalog, level, names, text, negated=negated)
        found = find_members(self.catalog, self._members, level, names, is_guess=is_guess)
        return among(found, text, negated=negated)

    def within(self, level: Level, limits: Sequence[tuple[str, str]], text: str) -> Condition:
        if self.catalog.is_calendar(level.owner):
            return dates.within_dates(self.catalog, level, limits, text)
        return compared(self.catalog, self._members, level, limits, text)

    def _named(self, name: str, within: tuple[str, ...]) -> list[Condition]:
        filters = self.catalog.model.filters
        found = next((known for known in filters if known.casefold() == name.casefold()), None)
        if found is None:
            raise UsageError(f"The model has no filter {name!r}.", hint=suggest(name, filters))
        if found in within:
            raise UsageError(f"These filters are defined in a circle: {' → '.join((*within, found))}.")
        return self.bind(filters[found], (*within, found))

    def _short_form(self, text: str) -> Condition | None:
        parts = split_condition(self.catalog, text)
        if parts is None:
            return None
        level, operator, value = parts
        if operator == "under":
            return under(self.catalog, level.owner, self._members_named(level, value, text, negated=False))
        if operator in ("=", "!="):
            return self._members_named(level, value, text, negated=operator == "!=")
        if _ONE_VALUE.fullmatch(value) and not self.catalog.find_level(value):
            return self.within(level, [(operator, _unquote(value))], text)
        return None

    def _members_named(self, level: Level, value: str, text: str, *, negated: bool) -> Condition:
        """A value that is a member as a whole is that member; only then is it a list or a range."""
        try:
            return self.one_of(level, [value], text, negated=negated, is_guess=True)
        except NoSuchMember:
            items, bounds = list_items(value), _RANGE.fullmatch(value)
            condition = None
            if self.catalog.is_calendar(level.owner):
                condition = dates.relative_dates(self.catalog, level, _unquote(value), text, self.facts)
            if bounds and any(bounds.groups()) and len(items) == 1:
                limits = [
                    (side, _unquote(end))
                    for side, end in zip((">=", "<="), bounds.groups(), strict=True)
                    if end
                ]
                condition = self.within(level, limits, text)
            if condition:
                return Condition(("(", *condition.parts, ") IS NOT TRUE"), text) if negated else condition
            return self.one_of(level, items, text, negated=negated)


def split_condition(catalog: Catalog, text: str) -> tuple[Level, str, str] | None:
    """The level, operator and value of a condition that starts as a short form does."""
    for _, match in zip(range(_MAX_OPERATORS_TRIED), _OPERATOR.finditer(text), strict=False):
        if level := catalog.find_level(text[: match.start()]):
            return level, match[0].strip().lower(), text[match.end() :].strip()
    return None


def quote_member(name: str) -> str:
    """`name` as a short form must spell it."""
    plain = name and name == name.strip() and name[0] not in "'\""
    return name if plain else "'" + name.replace("'", "''") + "'"


def list_items(value: str) -> list[str]:
    items, position = [], 0
    while match := _ITEM.match(value, position):
        items.append(_unquote(match[1]) if match[1] else match[2].strip())
        position = match.end()
        if not match[3] or position == len(value):
            break
    return items


def _unquote(text: str) -> str:
    return text[1:-1].replace(text[0] * 2, text[0]) if re.fullmatch(_QUOTED, text) else text
