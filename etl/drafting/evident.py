"""Settings for reading that a table's values call for."""

from typing import Any

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.kinds import Kind
from starlode.etl.drafting.table import Column, Table
from starlode.etl.reading.date_spelling import ISO_DATE, ISO_TIMESTAMP

_SERIAL_DAYS = (20_000, 70_000)  # 1954 to 2091
_FIGURE = r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,12})?"
_FIGURE_WORDS = (known.SALES, known.COST, known.AMOUNT, known.PRICE, known.QUANTITY)


def evident_settings(table: Table) -> dict[str, tuple[Any, str]]:
    """Each with its reason."""
    settings: dict[str, tuple[Any, str]] = {}
    columns = table.columns.values()
    # Unlike NA or None, this word can mean nothing else.
    if marked := next((column for column in columns if column.values.has_null_word), None):
        settings["nulls"] = ["NULL"], f"The word NULL stands for no value, as in {marked.name}."
    serials = {c.name: "date" if c.values.whole else "timestamp" for c in columns if _counts_days(c)}
    texts = {column.name: type_ for column in columns if (type_ := _type_in_text(table, column))}
    reasons = [
        *(["These dates are written as a spreadsheet counts days."] if serials else []),
        *([f"The source holds {', '.join(texts)} as text."] if texts else []),
    ]
    if reasons:
        settings["types"] = serials | texts, " ".join(reasons)
    return settings


def _counts_days(column: Column) -> bool:
    is_named = column.terms[-1] in known.DAY_ITSELF and "to" not in column.terms
    return is_named and column.values.within(*_SERIAL_DAYS)


def _type_in_text(table: Table, column: Column) -> str | None:
    """SQLite has no type for dates, and many a database or Parquet file keeps figures as text."""
    if column.values.type != "VARCHAR" or not column.values.length or column.kind is Kind.UNSTORED:
        return None

    def all_are(pattern: str, type_: str) -> bool:
        fits = f"regexp_full_match({column.sql}, '{pattern}') AND TRY_CAST({column.sql} AS {type_}) NOTNULL"
        others = f"SELECT 1 FROM {table.relation} WHERE {column.sql} <> '' AND NOT ({fits}) LIMIT 1"
        return not table.connection.execute(others).fetchall()

    # 1.10 may be a version or a diagnosis, so a figure needs a name as well.
    if any(column.terms[-1] in words for words in _FIGURE_WORDS) and all_are(_FIGURE, "DOUBLE"):
        return "decimal"
    if column.values.length >= 5 and all_are(ISO_TIMESTAMP + "(Z|[-+][0-9:]{2,5})?", "TIMESTAMP"):
        return "date" if all_are(ISO_DATE, "DATE") else "timestamp"
    return None
