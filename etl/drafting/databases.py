"""From a database's URL to its tables, with the keys that it declares."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from starlode.etl.drafting.document import Block
from starlode.etl.drafting.inputs import ForeignKey, Input
from starlode.etl.drafting.names import plain_name, words
from starlode.warehouse.model.variables import VARIABLE

_SQLITE = "sqlite:///"
# A URL is kept only if it can hold no secret: no password, and no options, among which one could hide.
_NO_SECRET = re.compile(r"[\w+]+://([^:@/?]*@)?[^@?]*")


def database_url(argument: str) -> str | None:
    """The URL that `argument` is, or stands for if it names a SQLite file or a variable."""
    variable = VARIABLE.fullmatch(argument)
    if re.match(r"[\w+]+://", os.environ.get(variable[1], "") if variable else argument):
        return argument
    path = Path(argument).expanduser()
    if os.path.isfile(path) and os.access(path, os.R_OK):  # noqa: PTH113 (never raises)
        with path.open("rb") as file:
            if file.read(16) == b"SQLite format 3\0":
                return _SQLITE + str(path)
    return None


def url_for_model(url: str, relative: Callable[[Path], str]) -> tuple[str, str | None]:
    """What the model says instead of `url`, and the variable that the user has yet to set for it."""
    if url.startswith(_SQLITE) and not VARIABLE.search(url) and "?" not in url:
        return _SQLITE + relative(Path(url.removeprefix(_SQLITE)).absolute()), None
    if VARIABLE.fullmatch(url) or _NO_SECRET.fullmatch(re.sub(r":\$\{\w+\}@", "@", url)):
        return url, None
    # A shell that was given $SHOP_URL has replaced it by its value.
    if holder := next(
        (
            name
            for name, value in sorted(os.environ.items())
            if value == url and re.fullmatch(r"[A-Za-z]\w*", name)
        ),
        None,
    ):
        return f"${{{holder}}}", None
    database = re.fullmatch(r"[^?]*/(\w+)", url)
    name = plain_name(
        [*words(database[1] if database and database[1].isascii() else "source"), "url"], "db"
    ).upper()
    return f"${{{name}}}", name


def database_inputs(url: str, shown: str, *, views: bool) -> Iterator[Input]:
    """The tables of the default schema. Views mostly repeat them, so they are listed only on request."""
    import sqlalchemy

    from starlode.etl.reading.engines import open_engine

    with open_engine(url) as engine:
        inspector = sqlalchemy.inspect(engine)
        tables = inspector.get_table_names()
        for name in sorted(tables):
            foreign_keys = tuple(
                ForeignKey(
                    tuple(key["constrained_columns"]), key["referred_table"], tuple(key["referred_columns"])
                )
                for key in inspector.get_foreign_keys(name)
                if key["referred_schema"] is None
            )
            key = tuple(inspector.get_pk_constraint(name)["constrained_columns"])
            yield Input(name, Block(url=shown, table=name), (), url, key, foreign_keys, is_optional=True)
        for name in sorted(inspector.get_view_names() if views or not tables else ()):
            yield Input(name, Block(url=shown, table=name), (), url, is_optional=True)
