"""Tables with a column for each month or year, which the draft unpivots."""

from dataclasses import dataclass
from datetime import datetime

from starlode.etl.drafting import measures
from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.dates import CALENDAR, year_column
from starlode.etl.drafting.document import Block
from starlode.etl.drafting.kinds import MEASURED, Kind, kind_of
from starlode.etl.drafting.names import Namer, plain_name, singular, terms
from starlode.etl.drafting.sketch import Fact, Role
from starlode.etl.drafting.table import Column, Table
from starlode.warehouse.quoting import identifier, literal

_MONTH_FORMATS = ("%b", "%B", "M%m")
_PERIOD_FORMATS = (
    *_MONTH_FORMATS,
    *(f"{month}{gap}{year}" for month in ("%b", "%B") for gap in " -" for year in ("%Y", "%y")),
    *("%Y", "%Y-%m", "%Y/%m", "%m/%Y", "%m.%Y", "%Y-%m-%d", "%Y-%m-%d %H:%M:%S"),
)


@dataclass(frozen=True)
class Periods:
    """Columns that are each headed by a period."""

    columns: list[Column]
    format: str  # of the headers, after `numbers` has been applied
    numbers: dict[str, str]  # the months' numbers, if their names are not English

    @property
    def unit(self) -> str:
        if "%d" in self.format and any(column.name.strip()[8:10] != "01" for column in self.columns):
            return "day"
        return "year" if self.format == "%Y" else "month"


def unpivot_periods(table: Table, source: Table, fact: Fact, free: list[Column]) -> bool:
    """Whether there are such columns. If so, the fact now has its measure, and perhaps its date."""
    if not (periods := _find_periods(source)):
        return False
    turned = {column.name for column in periods.columns}
    free[:] = [column for column in free if column.name not in turned]
    kept = [
        name
        for name, column in source.columns.items()
        if name not in turned and column.kind is not Kind.UNSTORED
    ]
    namer = Namer(table.columns)
    last_word = singular(source.name.rpartition("_")[2])
    unit, value = namer.take(periods.unit, "period"), namer.take(plain_name([last_word], "value"), "value")
    which = Block(keep=kept) if kept else Block(columns=[column.name for column in periods.columns])
    comment = f"Each {periods.unit} has a column, which becomes rows. So does any column that is added later."
    source.source.block("clean").put(
        "unpivot", Block(**which, name=unit, value=value), comment if kept else None
    )
    if periods.numbers:
        source.source.block("clean").block("columns")[unit] = Block(map=Block(**periods.numbers))
    if role := _turned_role(periods, identifier(unit), free):
        fact.roles.append(role)
    else:
        order = list(periods.numbers.values()) or [column.name for column in periods.columns]
        fact.attributes[unit] = Block(sql=unit, order=order)
    values = max((column.values for column in periods.columns), key=lambda profile: profile.distinct)
    kind = kind_of(source.name, values)
    column = Column(value, values, kind if kind in MEASURED else Kind.NUMBER, source.name, value)
    if column.kind is Kind.BALANCE and not role:
        column.kind = Kind.RATE
    fact.measures += measures.column_measures([column], {})
    return True


def _find_periods(table: Table) -> Periods | None:
    numbers = [
        column for column in table.columns.values() if column.values.is_number or not column.values.filled
    ]
    readings = [
        Periods([column for column in numbers if _is_period(column.name, spelling)], spelling, {})
        for spelling in _PERIOD_FORMATS
    ]
    months = {
        column.name: str(n)
        for column in numbers
        for n, names in enumerate(known.MONTH_NAMES, 1)
        if "".join(terms(column.name)) in names
    }
    readings.append(Periods([table.columns[name] for name in months], "%m", months))
    best = max(readings, key=lambda periods: len(periods.columns))
    enough = len(best.columns) >= (6 if best.format == "M%m" else 3)  # M1 to M3 may be machines
    return best if enough and any(column.values.filled for column in best.columns) else None


def _is_period(header: str, spelling: str) -> bool:
    try:
        return 1900 <= datetime.strptime(header.strip(), spelling).year <= 2100
    except ValueError:
        return False


def _turned_role(periods: Periods, name: str, free: list[Column]) -> Role | None:
    """The date role for unpivoted `periods`, whose headers are in the column `name`, if the year is known."""
    text, spelling = f"trim({name})", periods.format
    columns: tuple[Column, ...] = ()
    if "%y" not in spelling.lower():
        if not (year := year_column(free)):
            return None
        free.remove(year)
        text, spelling, columns = f"{year.sql} || ' ' || {text}", f"%Y {spelling}", (year,)
    level = Block() if periods.unit == "day" else Block(level=periods.unit)
    return Role(CALENDAR, CALENDAR, columns, f"strptime({text}, {literal(spelling)})", level)
