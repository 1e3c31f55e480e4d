"""The templates of to_char(), to_date() and to_timestamp(), for dates and times."""

import re
from collections.abc import Iterator

from starlode.server.errors import SqlError, State
from starlode.warehouse.quoting import literal

# Longer patterns come before those that they start with.
_NUMBERS = {
    "YYYY": "%Y",
    "IYYY": "%G",
    "YY": "%y",
    "MM": "%m",
    "DDD": "%j",
    "DD": "%d",
    "IW": "%V",
    "ID": "%u",
    "HH24": "%H",
    "HH12": "%I",
    "HH": "%I",
    "MI": "%M",
    "SS": "%S",
    "MS": "%g",
    "US": "%f",
}
_NAMES = {"MONTH": "%B", "MON": "%b", "DAY": "%A", "DY": "%a", "AM": "%p", "PM": "%p"}
_COMPUTED = {
    "WW": "lpad(CAST((dayofyear(x) + 6) // 7 AS VARCHAR), 2, '0')",
    "Q": "CAST(quarter(x) AS VARCHAR)",
    "D": "CAST(dayofweek(x) + 1 AS VARCHAR)",
}
_PART = re.compile(rf'(?is)(FM)?({"|".join([*_NAMES, *_NUMBERS, *_COMPUTED])})|"([^"]*)"|(T|[\W_])|(.)')
_LONGEST_NAME = 9  # September and Wednesday, to whose length the others are padded


def formatted(template: str) -> str:
    """The SQL that writes the moment `x` as `template` says."""
    pieces = []
    for is_trimmed, pattern, text in _parts(template):
        upper = pattern.upper()
        sql = _COMPUTED.get(upper) or f"strftime(x, {literal((_NAMES | _NUMBERS).get(upper, ''))})"
        if upper in _NAMES:
            sql = f"upper({sql})" if pattern.isupper() else f"lower({sql})" if pattern.islower() else sql
            sql = (
                f"rpad({sql}, {_LONGEST_NAME}, ' ')" if upper in ("MONTH", "DAY") and not is_trimmed else sql
            )
        elif is_trimmed:
            sql = f"CAST(CAST({sql} AS INTEGER) AS VARCHAR)"
        pieces.append(sql if pattern else literal(text))
    return f"({' || '.join(pieces) or 'NULL'})"


def reading_format(template: str) -> str:
    """`template` as strptime has it."""
    pieces = []
    for _, pattern, text in _parts(template):
        if pattern.upper() in _COMPUTED:
            raise _unsupported(template)
        pieces.append((_NAMES | _NUMBERS)[pattern.upper()] if pattern else text.replace("%", "%%"))
    return "".join(pieces)


def _parts(template: str) -> Iterator[tuple[bool, str, str]]:
    """Each part: whether it is without padding, and its pattern or else its text."""
    for mode, pattern, quoted, sign, other in _PART.findall(template):
        if other:
            raise _unsupported(template)
        yield bool(mode), pattern, quoted or sign


def _unsupported(template: str) -> SqlError:
    hint = f"It has, for dates and times only: {' '.join([*_NUMBERS, *_NAMES, *_COMPUTED])} and FM."
    return SqlError(
        State.FEATURE_NOT_SUPPORTED, f"This server cannot follow the template {template!r}.", hint=hint
    )
