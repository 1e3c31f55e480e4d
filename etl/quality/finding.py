"""One thing that the report says."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from starlode.warehouse.connection import Connection

Aspect = Literal["completeness", "validity", "consistency", "duplicates", "timeliness"]
ASPECTS: tuple[Aspect, ...] = get_args(Aspect)

EXAMPLES = 3
_EXAMPLE_LENGTH = 70


@dataclass(frozen=True)
class Finding:
    aspect: Aspect
    column: str | None
    text: str
    rows: int | None = None  # that it concerns; None for a statement that finds no fault
    examples: tuple[str, ...] = ()
    of: int | None = None  # what `rows` are a share of, if not the table's rows


def shortened(examples: Iterable[object]) -> tuple[str, ...]:
    texts = map(str, examples)
    return tuple(
        text if len(text) <= _EXAMPLE_LENGTH else text[: _EXAMPLE_LENGTH - 1] + "…" for text in texts
    )


def tally(connection: Connection, aspect: Aspect, column: str | None, text: str, cases: str) -> list[Finding]:
    """A finding, if the SELECT `cases` has rows. Each is an `example`, and the number `n` of rows like it."""
    found = connection.execute(
        f"SELECT example, sum(n) OVER () FROM ({cases}) ORDER BY n DESC, example LIMIT {EXAMPLES}"
    ).fetchall()
    examples = shortened(example for example, _ in found if example is not None)
    return [Finding(aspect, column, text, int(found[0][1]), examples)] if found else []


def quoted(value: str) -> str:
    """The SQL that shows a text with its spaces."""
    return f"'''' || {value} || ''''"
