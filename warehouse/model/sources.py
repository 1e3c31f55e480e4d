"""The `sources` of a model."""

from typing import Annotated

from starlode.warehouse.model.cleaning import Cleaning
from starlode.warehouse.model.section import Section, about


class Source(Section, frozen=True, kw_only=True):
    """Where rows come from."""

    shorthand = "path"

    path: Annotated[
        str | None, about("A file or glob, relative to the model. ${NAME} is an environment variable.")
    ] = None
    sql: Annotated[str | None, about("DuckDB SQL over other sources.")] = None
    lookup: Annotated[
        dict[str, tuple[str, ...]],
        about("Sources whose columns are brought in, each with the columns to match."),
    ] = {}
    drop: Annotated[tuple[str, ...], about("Columns that are never stored.")] = ()
    clean: Cleaning | None = None
