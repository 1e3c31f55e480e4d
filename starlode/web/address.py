"""A query in a URL, which is a page's whole state. The parameters are the keys of a named query."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote, urlencode

import msgspec
from flask import request

from starlode.cube.query import Query
from starlode.warehouse.errors import UsageError

_BLANK = msgspec.structs.asdict(Query(measures=()))
_SWITCHES = {"1": True, "true": True, "0": False, "false": False}

Parameter = str | int | Iterable[str] | None


def requested_query() -> Query:
    options: dict[str, object] = {}
    for name, blank in _BLANK.items():
        values = tuple(dict.fromkeys(filter(str.strip, request.args.getlist(name))))
        if isinstance(blank, tuple):
            options[name] = values
        elif values:
            options[name] = _switch(name, values[-1]) if isinstance(blank, bool) else requested_number(name)
    return Query(measures=()).but(**options)


def requested_number(name: str) -> int:
    """A count from 1, which is also its default."""
    text = request.args.get(name, "1").strip()
    if not (text.isdecimal() and len(text) < 16 and int(text)):
        raise UsageError(f"{name} cannot be {text!r}.", hint="Give a whole number from 1.")
    return int(text)


def _switch(name: str, text: str) -> bool:
    if text.lower() not in _SWITCHES:
        raise UsageError(f"{name} cannot be {text!r}.", hint="Give 1 or 0.")
    return _SWITCHES[text.lower()]


def parameters(query: Query, **more: Parameter) -> Iterator[tuple[str, str]]:
    own = {name: value for name, value in msgspec.structs.asdict(query).items() if value != _BLANK[name]}
    for name, value in (own | more).items():
        if isinstance(value, str | int):
            yield name, str(int(value) if isinstance(value, bool) else value)
        else:
            yield from ((name, item) for item in value or ())


def link(path: str, query: Query, **more: Parameter) -> str:
    return f"{path}?{urlencode(list(parameters(query, **more)))}"


def appended(name: str, values: Iterable[str]) -> str:
    """More for the end of a link, where a page has too many links to encode each from the start."""
    return "".join(f"&{name}={quote(value)}" for value in values)


def changed(**changes: int | str) -> str:
    """This page's address, with other values for some parameters."""
    return f"{request.path}?{urlencode(request.args.to_dict(flat=False) | changes, doseq=True)}"
