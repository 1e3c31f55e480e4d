"""Results as the cube and the miners hand them over."""

from decimal import Decimal as D

from starlode.warehouse.connection import connect
from starlode.warehouse.results.result import Field, Result

CONNECTION = connect()

COUNTRY, CITY = Field("country", "level"), Field("city", "level")
YEAR = Field("year", "level", across=True)
REVENUE, MARGIN = Field("revenue", "measure"), Field("margin", "measure", "percent")
ROLLED_UP, POSITION = Field("rolled_up", "rolled_up"), Field("position", "position")

REPORT = Result.of(
    [
        ("France", "Lyon", D("1200.50"), 0.25, ""),
        ("France", "Paris", D("-30.00"), None, ""),
        ("France", None, D("1170.50"), 0.125, "city"),
        (None, None, D("5.00"), 1.0, ""),
        (None, None, D("5.00"), 1.0, "city"),
        (None, None, D("1175.50"), 0.5, "country, city"),
    ],
    [COUNTRY, CITY, REVENUE, MARGIN, ROLLED_UP],
    ["Totals cover all rows."],
)

_CELLS = [
    ("France", 2024, D("20.00"), 0.5, "", 2),
    ("France", None, D("20.00"), 0.5, "year", 4),
    ("Spain", 2023, D("1000.00"), 0.1, "", 1),
    ("Spain", None, D("3.00"), 0.2, "", 3),
    ("Spain", None, D("1003.00"), 0.3, "year", 4),
    (None, 2023, D("1000.00"), 0.1, "country", 1),
    (None, 2024, D("20.00"), 0.5, "country", 2),
    (None, None, D("3.00"), 0.2, "country", 3),
    (None, None, D("1023.00"), 0.4, "country, year", 4),
]
PIVOT = Result.of([cell[:3] + cell[4:] for cell in _CELLS], [COUNTRY, YEAR, REVENUE, ROLLED_UP, POSITION])
PIVOT_OF_TWO = Result.of(_CELLS, [COUNTRY, YEAR, REVENUE, MARGIN, ROLLED_UP, POSITION])


def selected(select):
    return Result(lambda: CONNECTION.sql(select), [Field(name) for name in CONNECTION.sql(select).columns])
