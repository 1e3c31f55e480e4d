"""Checks that the sections of a model fit together. The sources' contents are not needed."""

import graphlib
import re
import zoneinfo
from collections.abc import Iterable

from starlode.warehouse.errors import suggest
from starlode.warehouse.model.dimensions import Dimension, DimensionAttribute
from starlode.warehouse.model.engine import ENGINES, is_engine
from starlode.warehouse.model.facts import Fact, Role
from starlode.warehouse.model.model import Model, Place
from starlode.warehouse.model.problems import Problems
from starlode.warehouse.model.validate_cleaning import check_cleaning
from starlode.warehouse.model.validate_sources import check_reading, holds_password
from starlode.warehouse.model.variables import VARIABLE

_NAME = re.compile(r"[^\W\d_]\w*")
_CALENDAR_KEYS = {"type", "fiscal_year_start"}


def validate(model: Model, problems: Problems) -> None:
    for section in ("dimensions", "facts", "measures", "filters", "queries", "reports"):
        _check_names(getattr(model, section), (section,), problems)
    _check_sources(model, problems)
    for name, dimension in model.dimensions.items():
        _check_dimension(model, dimension, ("dimensions", name), problems)
    if not model.facts:
        problems.add(("facts",), "The model needs at least one fact.")
    for name, fact in model.facts.items():
        _check_fact(model, fact, ("facts", name), problems)
    _check_roles_conform(model, problems)
    for name, report in model.reports.items():
        if not report.queries:
            problems.add(("reports", name), "A report needs at least one query.")
        for heading, part in report.queries.items():
            problems.expect(("reports", name, "queries", heading), "query", part.query, model.queries)
    _check_engine(model.engine, problems)
    if model.time_zone != "UTC" and model.time_zone not in (zones := zoneinfo.available_timezones()):
        problems.add(
            ("time_zone",), f"There is no time zone {model.time_zone!r}.", suggest(model.time_zone, zones)
        )


def _check_engine(engine: str, problems: Problems) -> None:
    if holds_password(engine):
        hint = "Put it in an environment variable, and write ${SPARK_TOKEN} in its place."
        problems.add(("engine",), "The URL holds a token, which would be stored with every snapshot.", hint)
    elif not is_engine(engine) and not VARIABLE.search(engine):
        problems.add(("engine",), f"There is no engine {engine!r}.", ENGINES)


def _check_names(names: Iterable[str], place: Place, problems: Problems) -> None:
    for name in names:
        if not _NAME.fullmatch(name):
            hint = "Use letters, digits and underscores, starting with a letter."
            problems.add((*place, name), f"{name!r} cannot be a name.", hint)
    _check_distinct(names, place, problems)


def _check_distinct(names: Iterable[str], place: Place, problems: Problems) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if (twin := seen.setdefault(name.casefold(), name)) != name:
            problems.add((*place, name), f"{name!r} and {twin!r} differ only in case.", "Rename one.")


def _check_sources(model: Model, problems: Problems) -> None:
    _check_distinct(model.sources, ("sources",), problems)
    for name, source in model.sources.items():
        place = ("sources", name)
        check_reading(model, name, problems)
        if source.clean:
            check_cleaning(source.clean, (*place, "clean"), problems)
        for key in ("key", "on_change", "repeated_rows"):
            if source.sql and getattr(source, key):
                problems.add(
                    (*place, key), f"A `sql` source takes no {key!r}.", "Put it on the source it reads."
                )
        if source.changes_grain and not source.sql:
            problems.add((*place, "changes_grain"), "Only a `sql` source takes 'changes_grain'.")
        if source.on_change == "replace" and source.repeated_rows == "skip":
            message = "With `on_change: replace`, a row skipped in one file would go when it leaves another."
            problems.add((*place, "repeated_rows"), message, "Give the fact a `key` instead.")
        for other in source.lookup:
            problems.expect((*place, "lookup", other), "source", other, model.sources)
    try:
        graphlib.TopologicalSorter({name: source.lookup for name, source in model.sources.items()}).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        problems.add(("sources", cycle[0], "lookup"), f"These lookups form a circle: {' → '.join(cycle)}.")


def _check_dimension(model: Model, dimension: Dimension, place: Place, problems: Problems) -> None:
    given = {key for key in dimension.__struct_fields__ if (*place, key) in problems.lines}
    if dimension.type == "date":
        for key in given - _CALENDAR_KEYS:
            problems.add(
                (*place, key), f"A calendar is generated, so it takes no {key!r}.", "Remove the key."
            )
        return
    if "fiscal_year_start" in given:
        problems.add((*place, "fiscal_year_start"), "Only a calendar has a fiscal year.", "Add `type: date`.")
    if dimension.source is not None:
        problems.expect((*place, "source"), "source", dimension.source, model.sources)
    elif not problems.within(place):
        problems.add(place, f"The dimension {place[-1]!r} needs a `source`, or `type: date`.")
    if not (dimension.key or dimension.attributes or problems.within(place)):
        problems.add(place, f"The dimension {place[-1]!r} needs a `key` or `attributes`.")
    if not dimension.key and not problems.within(place):
        for key in given & {"history", "parent", "pick", "latest_by", "label"}:
            problems.add((*place, key), f"{key!r} needs the dimension to have a `key`.")
    if dimension.parent and len(dimension.key) > 1:
        problems.add((*place, "parent"), "A dimension with a `parent` needs a key of one column.")
    if dimension.hierarchy and dimension.hierarchies:
        problems.add((*place, "hierarchy"), "Use `hierarchy` or `hierarchies`, not both.")
    _check_distinct(dimension.attributes, (*place, "attributes"), problems)
    rules: dict[Place, Dimension | DimensionAttribute] = {place: dimension}
    rules |= {(*place, "attributes", name): rule for name, rule in dimension.attributes.items()}
    for rule_place, rule in rules.items():
        if rule.pick and rule.latest_by:
            problems.add((*rule_place, "pick"), "Use `pick` or `latest_by`, not both.")


def _check_fact(model: Model, fact: Fact, place: Place, problems: Problems) -> None:
    problems.expect((*place, "source"), "source", fact.source, model.sources)
    for key in ("pick", "latest_by", "delete_when"):
        if getattr(fact, key) and not fact.key:
            problems.add((*place, key), f"{key!r} needs the fact to have a `key`.")
    if not fact.measures:
        problems.add(
            (*place, "measures"), "A fact needs at least one measure.", "For example, rows: count(*)"
        )
    _check_names(fact.measures, (*place, "measures"), problems)
    _check_names(fact.dimensions, (*place, "dimensions"), problems)
    _check_distinct(fact.attributes, (*place, "attributes"), problems)
    for name, role in fact.dimensions.items():
        role_place = (*place, "dimensions", name)
        target = role.dimension or name
        if problems.expect(role_place, "dimension", target, model.dimensions):
            if role.bridge:
                problems.expect(
                    (*role_place, "bridge", "source"), "source", role.bridge.source, model.sources
                )
            if not problems.within(("dimensions", target)) and not problems.within(role_place):
                _check_role(role, model.dimensions[target], role_place, problems)


def _check_role(role: Role, dimension: Dimension, place: Place, problems: Problems) -> None:
    if role.bridge and (role.level or not dimension.key):
        problems.add(place, "A bridge needs a dimension with a `key`, and cannot have a `level`.")
    elif role.bridge and (not role.key or len(role.bridge.match or role.key) != len(role.key)):
        problems.add(
            place, "A role with a bridge needs a `key`, with one column for each in the bridge's `match`."
        )
    elif role.level and not role.key:
        problems.add(place, "A role with a `level` needs a `key`: the column that names the member.")
    elif dimension.type == "date" or not role.level:
        given = role.bridge.key if role.bridge else role.key
        wanted = 1 if dimension.type == "date" else len(dimension.key)
        if len(given) != wanted:
            hint = (
                f"Name the source's columns for {', '.join(dimension.key) or 'the date'}."
                if wanted
                else f"The dimension has no key, so leave the value empty: `{place[-1]}:`"
            )
            problems.add(place, f"The role {place[-1]!r} names {len(given)} key columns, not {wanted}.", hint)


def _check_roles_conform(model: Model, problems: Problems) -> None:
    """A level's name must mean one thing in every fact."""
    dimensions: dict[str, str] = {}
    facts = {name.casefold() for name in model.facts}
    for fact_name, fact in model.facts.items():
        for name, role in fact.dimensions.items():
            place, target = ("facts", fact_name, "dimensions", name), role.dimension or name
            if (first := dimensions.setdefault(name.casefold(), target)) != target:
                problems.add(
                    place, f"In another fact the role {name!r} is the dimension {first!r}.", "Rename one."
                )
            if name.casefold() in facts:
                problems.add(place, f"{name!r} names both a role and a fact.", "Rename one.")
