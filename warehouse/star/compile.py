"""From a model to the `Star` that it describes."""

from collections.abc import Iterable, Mapping

import msgspec

from starlode.warehouse.errors import suggest
from starlode.warehouse.model.dimensions import Attribute, Dimension
from starlode.warehouse.model.facts import Fact, Role
from starlode.warehouse.model.model import Model, Place
from starlode.warehouse.model.problems import Problems
from starlode.warehouse.star import calendar
from starlode.warehouse.star.compile_measures import compile_measures
from starlode.warehouse.star.star import (
    CURRENT,
    INFERRED_COLUMN,
    VERSION_COLUMNS,
    DimensionTable,
    FactTable,
    Link,
    Star,
)


def compile_star(model: Model, problems: Problems) -> Star:
    """The star, as far as the model allows; what stands in the way is added to `problems`."""
    dimensions = {
        name: _calendar(name, dimension)
        if dimension.type == "date"
        else _dimension(name, dimension, problems)
        for name, dimension in model.dimensions.items()
    }
    facts = {name: _fact(name, fact, dimensions, problems) for name, fact in model.facts.items()}
    measures, inputs = compile_measures(model, facts, problems)
    facts = {name: msgspec.structs.replace(fact, inputs=inputs[name]) for name, fact in facts.items()}
    star = Star(dimensions=dimensions, facts=facts, measures=measures)
    tables = {table.casefold() for table in star.tables()}
    for name in facts:
        if name.casefold() in tables:
            problems.add(
                ("facts", name), f"{name!r} is also the name of a table of the star.", "Rename the fact."
            )
    return star


def _calendar(name: str, dimension: Dimension) -> DimensionTable:
    start = dimension.fiscal_year_start
    return DimensionTable(
        name=name,
        columns=calendar.calendar_columns(start),
        business_key=("day",),
        hierarchies=calendar.calendar_hierarchies(start),
        orders={"weekday": calendar.WEEKDAYS},
        is_calendar=True,
        fiscal_year_start=start,
    )


def _dimension(name: str, dimension: Dimension, problems: Problems) -> DimensionTable:
    place = ("dimensions", name)
    attributes = {column: attribute.sql for column, attribute in dimension.attributes.items()}
    tracks = dimension.history.track if dimension.history else ()
    reserved = {
        column.casefold()
        for column in (
            f"{name}_key",
            INFERRED_COLUMN,
            *(VERSION_COLUMNS if tracks else ()),
            *(CURRENT + t for t in tracks),
        )
    }
    _check_attribute_names(attributes, reserved, place, problems)

    def column_for(text: str) -> str:
        """The attribute that is named `text` or made from it, or else a column of its own."""
        own = f"source_{text.lstrip('_')}" if text.casefold() in reserved or text.startswith("_") else text
        made_from = (column for column, sql in attributes.items() if sql.casefold() == text.casefold())
        return _find(text, attributes) or next(made_from, own)

    key = {column_for(text): text for text in dimension.key}
    parent = column_for(dimension.parent) if dimension.parent else None
    columns = key | ({parent: dimension.parent} if parent and dimension.parent else {}) | attributes

    def known(names: Iterable[str], at: Place) -> tuple[str, ...]:
        found: list[str] = []
        for text in names:
            if (column := _find(text, columns)) is None:
                problems.add((*at, text), f"{name} has no attribute {text!r}.", suggest(text, columns))
            elif column in found:
                problems.add((*at, text), f"{text!r} is listed twice.")
            else:
                found.append(column)
        return tuple(found)

    hierarchies = {
        key: known(levels, (*place, "hierarchies", key)) for key, levels in dimension.hierarchies.items()
    }
    if dimension.hierarchy:
        hierarchies[name] = known(dimension.hierarchy, (*place, "hierarchy"))
    tracked = known(tracks, (*place, "history", "track"))
    if set(tracked) & set(key):
        problems.add((*place, "history", "track"), "A key never changes, so it cannot be tracked.")
    return DimensionTable(
        name=name,
        columns=columns,
        business_key=tuple(key),
        label=next(iter(known([dimension.label] if dimension.label else [], (*place, "label"))), None),
        hierarchies={key: levels for key, levels in hierarchies.items() if levels},
        orders=_orders(dimension.attributes),
        tracked=tracked,
        parent=parent,
    )


def _fact(name: str, fact: Fact, dimensions: dict[str, DimensionTable], problems: Problems) -> FactTable:
    place = ("facts", name)
    links = {
        role: _link(name, role, spec, dimensions, problems)
        for role, spec in fact.dimensions.items()
        if (spec.dimension or role) in dimensions
    }
    _check_attribute_names(
        fact.attributes, {link.column.casefold() for link in links.values()}, place, problems
    )
    return FactTable(
        name=name,
        links=links,
        attributes={column: attribute.sql for column, attribute in fact.attributes.items()},
        orders=_orders(fact.attributes),
        date_role=next(
            (role for role, link in links.items() if dimensions[link.dimension].is_calendar), None
        ),
    )


def _link(
    fact: str, role: str, spec: Role, dimensions: dict[str, DimensionTable], problems: Problems
) -> Link:
    dimension = dimensions[spec.dimension or role]
    place = ("facts", fact, "dimensions", role)
    if spec.bridge:
        return Link(
            role=role,
            dimension=dimension.name,
            column=f"{role}_group_key",
            bridge=f"bridge_{fact}_{role}",
            weighted=spec.bridge.weight is not None,
        )
    link = Link(role=role, dimension=dimension.name, column=f"{role}_key")
    if spec.level is None:
        return link
    levels = [n for n in dimension.columns if not dimension.is_calendar or n in calendar.COARSER]
    if (level := _find(spec.level, levels)) is None:
        problems.add(
            (*place, "level"),
            f"{dimension.name} has no such level as {spec.level!r}.",
            suggest(spec.level, levels),
        )
        return link
    if dimension.is_calendar:
        return msgspec.structs.replace(link, grain=level)
    shrunken = _shrink(dimension, level)
    if dimensions.setdefault(shrunken.name, shrunken) != shrunken:
        problems.add(
            place, f"This role needs the name {shrunken.name!r}, which a dimension has.", "Rename it."
        )
    if len(spec.key) > len(shrunken.columns):
        problems.add(
            (*place, "key"), f"A member of {level} is named by at most: {', '.join(shrunken.columns)}."
        )
    return msgspec.structs.replace(link, dimension=shrunken.name)


def _shrink(dimension: DimensionTable, level: str) -> DimensionTable:
    """The members of `level` as a dimension of their own, for a fact at that grain."""
    path = next((h[: h.index(level) + 1] for h in dimension.hierarchies.values() if level in h), (level,))
    suffix = "".join(letter if letter.isalnum() else "_" for letter in level.lower())
    return DimensionTable(
        name=f"{dimension.name}_{suffix}", columns={column: column for column in path}, shrinks=dimension.name
    )


def _check_attribute_names(
    names: Iterable[str], reserved: set[str], place: Place, problems: Problems
) -> None:
    for name in names:
        if name.casefold() in reserved or name.startswith("_") or not name.strip():
            hint = f"Give it another name, as in `source_{name.strip('_')}: {name}`."
            problems.add((*place, "attributes", name), f"The star needs the name {name!r} itself.", hint)


def _orders(attributes: Mapping[str, Attribute]) -> dict[str, tuple[str, ...]]:
    return {name: attribute.order for name, attribute in attributes.items() if attribute.order}


def _find(name: str, names: Iterable[str]) -> str | None:
    return next((known for known in names if known.casefold() == name.strip().casefold()), None)
