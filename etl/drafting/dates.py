"""Finding a fact's date roles: in date columns, or else in a year and a month."""

from collections.abc import Sequence

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.document import Block
from starlode.etl.drafting.kinds import GROUPED, Kind
from starlode.etl.drafting.names import Namer, plain_name, subject
from starlode.etl.drafting.sketch import Role, Sketch
from starlode.etl.drafting.table import Column, Table
from starlode.warehouse.star.calendar import date_key

CALENDAR = "date"


def main_date(columns: Sequence[Column]) -> Column | None:
    """The date on which a row happened."""

    def rank(column: Column) -> tuple[bool, ...]:
        gappy = column.values.filled < 0.9 * column.values.rows
        return (
            known.SIDE_DATE.among(column.terms),
            gappy,
            not known.DOCUMENT.among(column.terms),
            column.values.is_number,
        )

    return min((column for column in columns if column.kind is Kind.DATE), key=rank, default=None)


def date_roles(sketch: Sketch, table: Table, free: list[Column], main: Column | None) -> list[Role]:
    """The main date is `date` in every fact, so that facts can be compared by it."""
    dates = sorted((c for c in free if c.kind is Kind.DATE), key=lambda column: column is not main)
    free[:] = [column for column in free if column not in dates]
    roles, namer = [], Namer()
    for column in dates:
        if column is main:
            roles.append(Role(CALENDAR, CALENDAR, (column,), column.name))
        elif not any(_is_key_of(table, column, other) for other in dates):
            about = [term for term in subject(column.own_name) if term not in known.DATE and term != "of"]
            name = sketch.role_name(namer.take(plain_name([*(about or ["other"]), "date"])), CALENDAR)
            roles.append(Role(name, CALENDAR, (column,), column.name))
    return roles


def _is_key_of(table: Table, number: Column, date: Column) -> bool:
    """Whether `number` is `date` again, as YYYYMMDD."""
    if not (number.values.is_number and date.values.is_date):
        return False
    same = f"{number.sql} IS NOT DISTINCT FROM {date_key(date.sql)}"
    return bool(table.fetch_row(f"SELECT bool_and({same}) FROM {table.relation}")[0])


def repeats_date(table: Table, column: Column, date: Column) -> bool:
    """Whether `column` is a year, month or day of `date`, which the calendar has already."""
    parts = [term for term in column.terms if term not in known.NUMBER and term not in ("name", "of", "the")]
    if column.kind not in GROUPED or not parts or not all(term in known.CALENDAR for term in parts):
        return False
    if column.values.is_number and date.values.is_date and known.YEAR.among(parts[:1]):
        # Another year than the date's is a fiscal one.
        return bool(
            table.fetch_row(f"SELECT bool_and(year({date.sql}) = {column.sql}) FROM {table.relation}")[0]
        )
    dependency = table.dependencies.of(date.name).get(column.name)
    return date.values.is_unique or bool(dependency and dependency.is_exact)


def period_role(free: list[Column]) -> Role | None:
    """A date role for a fact that has a year, and perhaps a month, but no date."""
    if not (year := year_column(free)):
        return None
    months = (c for c in free if known.MONTH.among(c.terms) and c.values.whole and c.values.within(1, 12))
    month = next(months, None)
    columns = (year, month) if month else (year,)
    free[:] = [column for column in free if column not in columns]
    key = f"make_date({year.sql}, {month.sql if month else 1}, 1)"
    return Role(CALENDAR, CALENDAR, columns, key, Block(level="month" if month else "year"))


def year_column(columns: Sequence[Column]) -> Column | None:
    years = (c for c in columns if c.values.type.endswith(("INT", "INTEGER")) and c.values.within(1900, 2100))
    return next((column for column in years if all(term in known.YEAR for term in column.terms)), None)
