"""A SQL statement while it is being written."""

import re
from collections import Counter
from collections.abc import Iterable

from starlode.cube.catalog import Catalog
from starlode.warehouse.quoting import identifier

MASK = "totalled"  # the column whose bits say which keys a row totals

_LINE = 100
_QUOTES = re.compile("['\"]")


class Statement:
    """The named steps so far, and the stored tables that they read."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.tables: set[str] = set()
        self.steps: dict[str, str] = {}
        self.row_steps: set[str] = set()  # those that may have as many rows as the fact that they read
        self._names: dict[object, str] = {}
        self._uses: Counter[str] = Counter()

    def table(self, name: str) -> str:
        self.tables.add(name)
        return identifier(name)

    def name(self, stem: str, thing: object) -> str:
        """A name for `thing`: the same each time, and no other thing's."""
        if thing not in self._names:
            stem = "".join(
                letter if letter.isascii() and letter.isalnum() else "_" for letter in stem.lower()
            )
            stem = stem.rstrip("0123456789_")  # so that no stem ends like a numbered name
            self._uses[stem] += 1
            self._names[thing] = identifier(stem if self._uses[stem] == 1 else f"{stem}_{self._uses[stem]}")
        return self._names[thing]

    def step(self, stem: str, sql: str) -> str:
        """Add a step, unless there is the same one already, and give its name."""
        return self.define(self.name(stem, sql), sql)

    def row_step(self, stem: str, sql: str) -> str:
        self.row_steps.add(name := self.step(stem, sql))
        return name

    def define(self, name: str, sql: str) -> str:
        self.steps[name] = sql
        return name

    def finish(self, sql: str) -> str:
        steps = ", ".join(f"{name} AS (\n{indented(step)}\n)" for name, step in self.steps.items())
        return f"WITH {steps}\n{sql}" if steps else sql


def select(columns: Iterable[str], *clauses: str, distinct: bool = False) -> str:
    columns = list(columns)
    keyword = "SELECT DISTINCT" if distinct else "SELECT"
    head = f"{keyword} {', '.join(columns)}"
    if len(head) > _LINE or "\n" in head:
        head = f"{keyword}\n" + ",\n".join(map(indented, columns))
    return "\n".join([head, *filter(None, clauses)])


def case(operand: str, branches: Iterable[str]) -> str:
    """A CASE of the given WHEN and ELSE parts; if it is long, each on a line."""
    head, parts = f"CASE {operand}".rstrip(), list(branches)
    if sum(map(len, parts)) < _LINE // 2:
        return " ".join([head, *parts, "END"])
    return "\n".join([head, *map(indented, parts), "END"])


def clause(keyword: str, parts: Iterable[str], separator: str = ", ") -> str:
    """`keyword` and its parts, or nothing where there are none."""
    text = separator.join(parts)
    return f"{keyword} {text}" if text else ""


def where(conditions: Iterable[str]) -> str:
    return clause("WHERE", conditions, "\n  AND ")


def over(partition: Iterable[str], order: Iterable[str] = ()) -> str:
    return f"OVER ({' '.join(filter(None, [clause('PARTITION BY', partition), clause('ORDER BY', order)]))})"


def aliased(sql: str, name: str) -> str:
    is_named = sql == name or (sql.endswith(f".{name}") and sql[: -len(name) - 1].isidentifier())
    return sql if is_named else f"{sql} AS {name}"


def indented(sql: str) -> str:
    """Set in by one level. A line break inside quotes is a user's text, and stays as it is."""
    lines, open_quote = [], ""
    for line in sql.split("\n"):
        lines.append(line if open_quote else "  " + line)
        if open_quote or line.count("'") % 2 or line.count('"') % 2 or ("'" in line and '"' in line):
            for quote in _QUOTES.findall(line):
                open_quote = quote if not open_quote else "" if quote == open_quote else open_quote
    return "\n".join(lines)
