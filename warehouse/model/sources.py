"""The `sources` of a model."""

from typing import Annotated, Literal

from msgspec import Meta

from starlode.warehouse.model.checks import Checks
from starlode.warehouse.model.cleaning import Cleaning
from starlode.warehouse.model.section import Section, about

ColumnType = Literal["text", "integer", "decimal", "float", "date", "timestamp", "boolean"]

# The keys that say how rows are read, by the kind of source that takes them.
FILE_KEYS = (
    "sheet",
    "skip_sheets",
    "encoding",
    "delimiter",
    "quote",
    "header_row",
    "short_rows",
    "total_rows",
)
DATABASE_KEYS = ("table", "query", "cursor", "overlap")
TYPING_KEYS = ("decimal", "date_format", "types", "nulls", "optional_columns")


class Source(Section, frozen=True, kw_only=True):
    """Where rows come from."""

    shorthand = "path"

    path: Annotated[
        str | None, about("A file or glob, relative to the model. ${NAME} is an environment variable.")
    ] = None
    sheet: Annotated[
        str | None,
        about("A workbook's sheet, or a pattern with * for several. By default, the first with data."),
    ] = None
    skip_sheets: Annotated[
        tuple[str, ...], about("Sheets that a `sheet` pattern is not meant to match.")
    ] = ()
    encoding: Annotated[str | None, about("The text's encoding, such as windows-1250.")] = None
    delimiter: Annotated[str | None, about("The character between values, or the word tab.")] = None
    quote: Annotated[
        Literal["double", "single", "none"] | None, about("The quotes around values. By default, double.")
    ] = None
    header_row: Annotated[
        Annotated[int, Meta(ge=0, le=100_000)] | None,
        about("The row that names the columns, counted from 1. With 0 they are column_1, column_2, etc."),
    ] = None
    short_rows: Annotated[
        Literal["pad", "reject"] | None, about("What becomes of a row with fewer values than the header.")
    ] = None
    total_rows: Annotated[
        Literal["skip", "keep"] | None, about("What becomes of rows that look like totals or footnotes.")
    ] = None
    decimal: Annotated[Literal[".", ","] | None, about("The decimal mark in numbers.")] = None
    date_format: Annotated[str | None, about("How dates are written, such as dd/mm/yyyy or %d/%m/%Y.")] = None
    types: Annotated[dict[str, ColumnType], about("Columns whose type is not left to their values.")] = {}
    nulls: Annotated[tuple[str, ...], about("Values that mean missing, in every column.")] = ()
    optional_columns: Annotated[
        tuple[str, ...], about("Columns that later files may lack. They are then empty.")
    ] = ()
    url: Annotated[
        str | None, about("A SQLAlchemy database URL. Write a password as an environment variable: ${NAME}.")
    ] = None
    table: Annotated[str | None, about("The database's table or view, optionally as schema.table.")] = None
    query: Annotated[str | None, about("A SELECT in the database's own dialect.")] = None
    cursor: Annotated[
        str | None, about("A column that grows whenever a row is added or changed. Only later rows are read.")
    ] = None
    overlap: Annotated[
        str | None, about("How far back from the cursor to read again: 1 hour, or 1000 for a number.")
    ] = None
    python: Annotated[bool, about("The rows are a pandas or Arrow table that is passed to load().")] = False
    sql: Annotated[str | None, about("DuckDB SQL over other sources.")] = None
    lookup: Annotated[
        dict[str, tuple[str, ...]],
        about("Sources whose columns are brought in, each with the columns to match."),
    ] = {}
    drop: Annotated[tuple[str, ...], about("Columns that are never stored.")] = ()
    clean: Cleaning | None = None
    key: Annotated[
        tuple[str, ...],
        about("The columns that identify a row. A row seen again replaces the earlier one, for all readers."),
    ] = ()
    on_change: Annotated[
        Literal["replace", "append"] | None,
        about("When a file or table no longer has a row: delete the row (replace), or keep it (append)."),
    ] = None
    repeated_rows: Annotated[
        Literal["keep", "skip"] | None,
        about("When a file repeats rows of another file: they count again (keep), or once (skip)."),
    ] = None
    max_rejects: Annotated[
        str,
        about("How many rows one load may reject and still go on: a number, or a share such as 0.5%."),
        Meta(pattern=r"^(\d+|\d+(\.\d+)? ?%)$"),
    ] = "0"
    changes_grain: Annotated[
        bool, about("The joins in `sql` are meant to repeat or drop rows of their first table.")
    ] = False
    checks: Checks | None = None

    @property
    def kind(self) -> Literal["file", "database", "python", "sql"]:
        if self.url is not None:
            return "database"
        return "python" if self.python else "file" if self.sql is None else "sql"

    @property
    def reading(self) -> dict[str, object]:
        """The keys that are set and say how rows are read."""
        values = {key: getattr(self, key) for key in FILE_KEYS + DATABASE_KEYS + TYPING_KEYS}
        return {key: value for key, value in values.items() if value not in (None, (), {})}

    @property
    def has_sheet_pattern(self) -> bool:
        """No sheet can have a star in its name."""
        return "*" in (self.sheet or "")

    @property
    def delimiter_character(self) -> str | None:
        return "\t" if self.delimiter in ("tab", "\\t") else self.delimiter
