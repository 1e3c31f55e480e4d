"""The questions, each put both as a cube query and as the star SQL that a person would write."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

HIERARCHIES = {
    "date": ("year", "quarter", "month", "day"),
    "customer": ("region", "nation", "city"),
    "supplier": ("region", "nation", "city"),
    "part": ("manufacturer", "category", "brand"),
}
MEASURES = {
    "revenue": "sum(revenue)",
    "discounts": "sum(discounts)",
    "profit": "sum(revenue) - sum(cost)",
    "line_count": "count(*)",
}

Member = str | int
Paths = Mapping[
    str, Sequence[Sequence[Member]]
]  # for each dimension, its finest members with their ancestors


@dataclass(frozen=True)
class Filter:
    level: str
    members: tuple[Member, ...]
    is_range: bool = False

    def condition(self) -> str:
        return f"{self.level}={('..' if self.is_range else ',').join(map(str, self.members))}"

    def sql(self) -> str:
        values = [repr(member) for member in self.members]
        if self.is_range:
            return f"{self.level} BETWEEN {values[0]} AND {values[1]}"
        return f"{self.level} = {values[0]}" if len(values) == 1 else f"{self.level} IN ({', '.join(values)})"


@dataclass(frozen=True)
class Question:
    measures: tuple[str, ...]
    by: tuple[str, ...]
    filters: tuple[Filter, ...]

    def sql(self) -> str:
        """The same rows and columns as the cube's: a member comes with its ancestors."""
        levels = []
        for level in self.by:
            role, name = level.split(".")
            above = () if role == "date" else HIERARCHIES[role][: HIERARCHIES[role].index(name)]
            levels += [f"{role}.{step}" for step in (*above, name)]
        used = {level.split(".")[0] for level in (*self.by, *(test.level for test in self.filters))}
        joins = [f"JOIN dim_{r} AS {r} ON {r}.{r}_key = sales.{r}_key" for r in HIERARCHIES if r in used]
        where = f"WHERE {' AND '.join(test.sql() for test in self.filters)}" if self.filters else ""
        groups = f"GROUP BY {', '.join(levels)} ORDER BY {', '.join(levels)}" if levels else ""
        columns = ", ".join([*levels, *(MEASURES[name] for name in self.measures)])
        return f"SELECT {columns} FROM fact_sales AS sales {' '.join(joins)} {where} {groups}"


def drill_paths(paths: Paths, seed: int) -> Iterator[Question]:
    """An endless stream of the queries that analysts make as they drill.

    A path shows one to three dimensions. Each starts at a random level, usually within one member of
    the level above. Each step then goes one level down one of them, usually into one member.
    """
    generator = random.Random(seed)
    while True:
        roles = generator.sample(list(HIERARCHIES), generator.randint(1, 3))
        measures = tuple(generator.sample(list(MEASURES), generator.randint(1, 2)))
        target = {role: generator.choice(paths[role]) for role in roles}
        depth, filters = dict.fromkeys(roles, 0), {}
        opening = [role for role in roles for _ in range(generator.randrange(len(HIERARCHIES[role]) - 1))]
        steps = [role for role in roles for _ in range(len(HIERARCHIES[role]) - 1 - opening.count(role))]
        generator.shuffle(steps)
        for number, role in enumerate([*opening, None, *steps[: generator.randint(1, 4)]]):
            if role:
                if generator.random() < 0.85:
                    level = f"{role}.{HIERARCHIES[role][depth[role]]}"
                    filters[level] = Filter(level, (target[role][depth[role]],))
                depth[role] += 1
            if number >= len(opening):
                by = tuple(f"{name}.{HIERARCHIES[name][depth[name]]}" for name in roles)
                yield Question(measures, by, tuple(filters.values()))


def _is(level: str, *members: Member) -> Filter:
    return Filter(level, members)


def _within(level: str, first: Member, last: Member) -> Filter:
    return Filter(level, (first, last), is_range=True)


def _flight(measure: str, by: str, *filters: Filter) -> Question:
    return Question((measure,), tuple(by.split()), filters)


_CITIES = ("UNITED KINGDOM 1", "UNITED KINGDOM 5")
_YEARS, _LATE_YEARS = _within("date.year", 1992, 1997), _is("date.year", 1997, 1998)
_BY_BRAND, _BY_CITY = "date.year part.brand", "customer.city supplier.city date.year"
_TWO_CITIES = _is("customer.city", *_CITIES), _is("supplier.city", *_CITIES)
_AMERICA = _is("customer.region", "AMERICA"), _is("supplier.region", "AMERICA")
_TWO_MAKERS = _is("part.manufacturer", "Manufacturer#1", "Manufacturer#2")

# The thirteen shapes of the Star Schema Benchmark.
STAR_SCHEMA_BENCHMARK = {
    "1.1": _flight(
        "discounts",
        "",
        _is("date.year", 1993),
        _within("sales.discount", 1, 3),
        _within("sales.quantity", 1, 24),
    ),
    "1.2": _flight(
        "discounts",
        "",
        _is("date.month", "1994-01"),
        _within("sales.discount", 4, 6),
        _within("sales.quantity", 26, 35),
    ),
    "1.3": _flight(
        "discounts",
        "",
        _is("date.week", "1994-W06"),
        _within("sales.discount", 5, 7),
        _within("sales.quantity", 26, 35),
    ),
    "2.1": _flight("revenue", _BY_BRAND, _is("part.category", "Brand#12"), _is("supplier.region", "AMERICA")),
    "2.2": _flight(
        "revenue",
        _BY_BRAND,
        _within("part.brand", "Brand#22 LG BAG", "Brand#22 LG PKG"),
        _is("supplier.region", "ASIA"),
    ),
    "2.3": _flight(
        "revenue", _BY_BRAND, _is("part.brand", "Brand#22 SM BOX"), _is("supplier.region", "EUROPE")
    ),
    "3.1": _flight(
        "revenue",
        "customer.nation supplier.nation date.year",
        _is("customer.region", "ASIA"),
        _is("supplier.region", "ASIA"),
        _YEARS,
    ),
    "3.2": _flight(
        "revenue",
        _BY_CITY,
        _is("customer.nation", "UNITED STATES"),
        _is("supplier.nation", "UNITED STATES"),
        _YEARS,
    ),
    "3.3": _flight("revenue", _BY_CITY, *_TWO_CITIES, _YEARS),
    "3.4": _flight("revenue", _BY_CITY, *_TWO_CITIES, _is("date.month", "1997-12")),
    "4.1": _flight("profit", "date.year customer.nation", *_AMERICA, _TWO_MAKERS),
    "4.2": _flight("profit", "date.year supplier.nation part.category", *_AMERICA, _LATE_YEARS, _TWO_MAKERS),
    "4.3": _flight(
        "profit",
        "date.year supplier.city part.brand",
        _is("customer.region", "AMERICA"),
        _is("supplier.nation", "UNITED STATES"),
        _LATE_YEARS,
        _is("part.category", "Brand#14"),
    ),
}
