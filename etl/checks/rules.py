"""The declared checks on a source's rows, as SQL."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import duckdb

from starlode.etl.checks.resolve import Resolver
from starlode.etl.values import as_key, common_type, is_time
from starlode.warehouse.connection import Connection, reason
from starlode.warehouse.model.checks import Checks
from starlode.warehouse.model.model import ModelFile
from starlode.warehouse.quoting import identifier, literal, literals

_VALUES_LISTED = 8


@dataclass(frozen=True)
class _Rule:
    column: str  # what the reject names: a column, several, or a condition
    value: str
    fails: str  # a condition over a row
    reason: str


def failed_checks(
    connection: Connection,
    model_file: ModelFile,
    name: str,
    rows: str,
    columns: Mapping[str, str],
    *,
    earlier: str | None = None,
    members: Mapping[str, str] | None = None,
) -> str | None:
    """A SELECT of (_id, "column", value, reason) for each check that a row fails, or None without checks.

    `rows` is a SELECT of `columns` and a unique `_id`. `earlier` holds the accepted rows that stay, whose
    values `unique` must not meet again. `members` has a SELECT of the keys of each dimension in `exists`.
    No row is read here: a check that does not fit the columns is a ModelError.
    """
    checks = model_file.model.sources[name].checks or Checks()
    resolver = Resolver(connection, model_file, ("sources", name, "checks"), columns)
    rules = [
        *_value_rules(resolver, checks),
        *_conditions(resolver, checks),
        *_references(resolver, checks, members),
    ]
    keys = [
        (", ".join(names), [resolver.value(("unique", index), text)[0] for text in names])
        for index, names in enumerate(checks.unique)
    ]
    resolver.raise_any()
    selects = [_select(rule, f"({rows})") for rule in rules]
    # A row that is rejected anyway does not make a later one a repeat.
    passing = " AND ".join(f"({rule.fails}) IS NOT TRUE" for rule in rules) or "true"
    selects += [_repeats(label, values, rows, passing, earlier) for label, values in keys]
    return " UNION ALL ".join(selects) or None


def _value_rules(resolver: Resolver, checks: Checks) -> Iterator[_Rule]:
    for index, text in enumerate(checks.not_null):
        value, type_ = resolver.value(("not_null", index), text)
        fails = f"coalesce(trim({value}), '') = ''" if type_ == "VARCHAR" else f"{value} IS NULL"
        yield _Rule(text, value, fails, "it is empty")
    for text, bounds in checks.range.items():
        value, type_ = resolver.value(("range", text), text)
        low, high = (bound.strip() for bound in bounds.split(".."))
        if type_ == "VARCHAR" and all(map(_is_numeral, filter(None, (low, high)))):
            # As text, 9 would come after 10.
            compared, type_ = f"TRY_CAST({value} AS DOUBLE)", "DOUBLE"
            yield _Rule(text, value, f"{value} IS NOT NULL AND {compared} IS NULL", "it is not a number")
        else:
            compared = value
        for bound, operator, word in ((low, "<", "below"), (high, ">", "above")):
            if bound:
                # A day as the bound of times takes in all of that day.
                is_day = is_time(type_) and ":" not in bound
                limit = resolver.constant(("range", text), bound, "DATE" if is_day else type_)
                left = f"CAST({compared} AS DATE)" if is_day else compared
                yield _Rule(text, value, f"{left} {operator} {limit}", f"it is {word} {bound}")
    for text, allowed in checks.allowed.items():
        value, type_ = resolver.value(("allowed", text), text)
        constants = ", ".join(resolver.constant(("allowed", text), option, type_) for option in allowed)
        listed = (
            literals(allowed) if len(allowed) <= _VALUES_LISTED else f"the {len(allowed):,} allowed values"
        )
        yield _Rule(text, value, f"{value} NOT IN ({constants})", f"it is not one of {listed}")
    for text, pattern in checks.pattern.items():
        value, _ = resolver.value(("pattern", text), text)
        try:
            resolver.connection.execute(f"SELECT regexp_full_match('', {literal(pattern)})").fetchall()
        except (duckdb.InvalidInputException, duckdb.BinderException) as error:
            resolver.fail(("pattern", text), f"The pattern {pattern!r} is wrong: {reason(error)}")
        fails = f"NOT regexp_full_match(CAST({value} AS VARCHAR), {literal(pattern)})"
        yield _Rule(text, value, fails, f"it does not match {pattern}")


def _conditions(resolver: Resolver, checks: Checks) -> Iterator[_Rule]:
    for name, text in checks.conditions.items():
        condition, type_ = resolver.value(("conditions", name), text)
        if type_ != "BOOLEAN":
            resolver.fail(("conditions", name), f"{text!r} is not a condition.", "It must be true or false.")
        used = [
            column for column in resolver.columns if re.search(rf"(?i)(?<!\w){re.escape(column)}(?!\w)", text)
        ]
        values = [f"{literal(f'{column} = ')} || {_shown(identifier(column))}" for column in used]
        value = f"concat_ws(', ', {', '.join(values)})" if values else "NULL"
        yield _Rule(name, value, f"NOT {condition}", f"it fails {' '.join(text.split())}")


def _references(resolver: Resolver, checks: Checks, members: Mapping[str, str] | None) -> Iterator[_Rule]:
    for dimension, texts in checks.exists.items():
        values = [resolver.value(("exists", dimension, index), text) for index, text in enumerate(texts)]
        if members is None:
            continue  # the model is only being checked
        keys = resolver.connection.execute(f"DESCRIBE {members[dimension]}").fetchall()
        own, theirs = [], []
        for (value, type_), (key, key_type, *_) in zip(values, keys, strict=True):
            common = common_type((type_, key_type))
            own.append(as_key(value, type_, common))
            theirs.append(as_key(identifier(key), key_type, common))
        key, member = (f"row({', '.join(parts)})" if len(parts) > 1 else parts[0] for parts in (own, theirs))
        known = f"SELECT {member} FROM ({members[dimension]})"
        given = " AND ".join(f"{value} IS NOT NULL" for value, _ in values)
        fails = f"{given} AND ({key} IN ({known})) IS NOT TRUE"
        yield _Rule(
            ", ".join(texts), _listed([value for value, _ in values]), fails, f"it is not in {dimension}"
        )


def _repeats(label: str, values: list[str], rows: str, passing: str, earlier: str | None) -> str:
    """The first row with a key keeps it. As in SQL, a key with an empty part repeats nothing."""
    names = [f"_key{index}" for index in range(len(values))]
    keys = ", ".join(f"{value} AS {name}" for value, name in zip(values, names, strict=True))
    given = " AND ".join(f"{name} IS NOT NULL" for name in names)
    keyed = f"(SELECT * FROM (SELECT _id, {keys} FROM ({rows}) WHERE {passing}) WHERE {given})"
    using = ", ".join(names)
    owners = f"SELECT {using}, min(_id) AS _owner FROM {keyed} GROUP BY {using} HAVING count(*) > 1"
    if earlier:
        taken = f"SELECT {using}, -1 FROM (SELECT {keys} FROM ({earlier})) SEMI JOIN {keyed} USING ({using})"
        owners = f"SELECT {using}, min(_owner) AS _owner FROM ({owners} UNION ALL {taken}) GROUP BY {using}"
    rule = _Rule(label, _listed(names), "_id <> _owner", "an earlier row has the same value")
    return _select(rule, f"{keyed} JOIN ({owners}) USING ({using})")


def _select(rule: _Rule, rows: str) -> str:
    return (
        f'SELECT _id, {literal(rule.column)} AS "column", CAST({rule.value} AS VARCHAR) AS value,'
        f" {literal(rule.reason)} AS reason FROM {rows} WHERE {rule.fails}"
    )


def _listed(values: list[str]) -> str:
    return values[0] if len(values) == 1 else f"concat_ws(', ', {', '.join(map(_shown, values))})"


def _shown(value: str) -> str:
    return f"coalesce(CAST({value} AS VARCHAR), 'empty')"


def _is_numeral(text: str) -> bool:
    return re.fullmatch(r"[-+]?[0-9]*\.?[0-9]+", text) is not None
