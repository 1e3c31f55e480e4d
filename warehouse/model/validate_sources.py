"""Checks that the keys which say how a source is read fit together."""

import re

from starlode.warehouse.model.checks import Checks, duration
from starlode.warehouse.model.model import Model, Place
from starlode.warehouse.model.problems import Problems
from starlode.warehouse.model.sources import DATABASE_KEYS, FILE_KEYS, TYPING_KEYS, Source
from starlode.warehouse.model.variables import VARIABLE

_KEYS = {
    "file": FILE_KEYS + TYPING_KEYS,
    "database": DATABASE_KEYS + TYPING_KEYS,
    "python": TYPING_KEYS,
    "sql": (),
}
# A password stands before the host, or in a parameter, which ODBC may nest in another and percent-encode.
_PASSWORDS = (
    re.compile(r"^[^:/]*://[^:/]*:(?![0-9]+/[^@]*\?)([^@]+)@"),
    re.compile(
        r"(?:(?<!ssl)key|password|passwd|pwd|secret|token)(?:=|%3D)(.*?)(?:[&;]|%3B|$)", re.IGNORECASE
    ),
)


def check_reading(model: Model, name: str, problems: Problems) -> None:
    source, place = model.sources[name], ("sources", name)
    origins = [source.path is not None, source.url is not None, source.sql is not None, source.python]
    if sum(origins) != 1:
        if not problems.within(place):
            problems.add(
                place, f"The source {name!r} needs exactly one of `path`, `url`, `sql` and `python`."
            )
        return
    for key in source.reading:
        if key not in _KEYS[source.kind]:
            problems.add((*place, key), f"A {source.kind} source takes no {key!r}.", "Remove the key.")
    if source.skip_sheets and not source.has_sheet_pattern:
        problems.add((*place, "skip_sheets"), "`skip_sheets` needs a pattern, such as `sheet: '*'`.")
    if source.url is not None:
        _check_database(source, source.url, place, problems)
    _check_characters(source, place, problems)
    if source.checks:
        _check_checks(model, source.checks, (*place, "checks"), problems)


def secrets_in(url: str) -> list[str]:
    return [secret for pattern in _PASSWORDS for secret in pattern.findall(url)]


def holds_password(url: str) -> bool:
    """Whether `url` spells out a secret, instead of naming the environment variable that holds it."""
    return any(VARIABLE.sub("", secret) for secret in secrets_in(url))


def _check_database(source: Source, url: str, place: Place, problems: Problems) -> None:
    if holds_password(url):
        problems.add(
            (*place, "url"),
            "The URL holds a password, which would be stored with every snapshot.",
            "Put it in an environment variable, and write ${DB_PASSWORD} in its place.",
        )
    if (source.table is None) == (source.query is None):
        problems.add(place, f"The source {place[-1]!r} needs exactly one of `table` and `query`.")
    if source.overlap is None:
        return
    if source.cursor is None:
        problems.add((*place, "overlap"), "An `overlap` needs a `cursor`.")
    elif not (source.overlap.isdecimal() or duration(source.overlap) is not None):
        hint = "Write a time, such as 2 hours, or for a numeric cursor a whole number."
        problems.add((*place, "overlap"), f"The overlap cannot be {source.overlap!r}.", hint)


def _check_characters(source: Source, place: Place, problems: Problems) -> None:
    if source.encoding is not None:
        try:
            "".encode(source.encoding)
        except (LookupError, ValueError):
            hint = "Use a name such as utf-8, utf-16, windows-1252 or shift-jis."
            problems.add((*place, "encoding"), f"There is no encoding {source.encoding!r}.", hint)
    delimiter = source.delimiter_character
    if delimiter is not None and (len(delimiter) != 1 or delimiter in "\r\n\"'"):
        hint = "Write one character in quotes, such as ';', or the word tab."
        problems.add((*place, "delimiter"), f"The delimiter cannot be {delimiter!r}.", hint)


def _check_checks(model: Model, checks: Checks, place: Place, problems: Problems) -> None:
    for column, bounds in checks.range.items():
        if bounds.count("..") != 1 or bounds.strip() == "..":
            hint = "Write 1..100, or leave one end open: 0.."
            problems.add((*place, "range", column), f"{bounds!r} is not a range.", hint)
    for column, values in checks.allowed.items():
        if not values:
            problems.add((*place, "allowed", column), f"List the values that {column!r} may hold.")
    for index, columns in enumerate(checks.unique):
        if not columns:
            problems.add((*place, "unique", index), "Name the columns that must be unique.")
    for name, columns in checks.exists.items():
        if problems.expect((*place, "exists", name), "dimension", name, model.dimensions):
            key = model.dimensions[name].key
            if not key:
                problems.add((*place, "exists", name), f"The dimension {name!r} has no `key` to look in.")
            elif len(columns) != len(key):
                hint = f"Name the source's columns for {', '.join(key)}."
                problems.add((*place, "exists", name), f"The key of {name!r} has other columns.", hint)
