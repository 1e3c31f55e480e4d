"""The functions with which clients read the catalog, as DuckDB macros over constant maps."""

from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import TypeVar

from starlode.server.catalog.objects import DATABASE, OWNER, SCHEMA, SCHEMAS, Objects, quoted
from starlode.server.catalog.pg_catalog import CLASS_OID
from starlode.server.settings import SERVER_VERSION
from starlode.server.types import NUMERIC, TYPES
from starlode.warehouse.quoting import KEYWORDS, literal

_ANY = "(a := NULL, b := NULL, c := NULL, d := NULL)"
_TRUE = (
    """pg_table_is_visible pg_type_is_visible pg_function_is_visible pg_collation_is_visible pg_has_role"""
)
_NOTHING = """pg_get_expr pg_get_serial_sequence pg_get_partkeydef pg_get_triggerdef pg_get_ruledef
pg_get_statisticsobjdef_columns pg_get_function_result pg_get_function_arguments shobj_description
pg_tablespace_location pg_advisory_unlock_all"""
_SYSTEM_CLASSES = {
    "pg_class": CLASS_OID,
    "pg_type": 1247,
    "pg_proc": 1255,
    "pg_constraint": 2606,
    "pg_namespace": 2615,
}
_PRIVILEGES = ("table", "schema", "column", "any_column", "database")
_READS = "'(?i)select|usage|connect'"

K = TypeVar("K", int, str)


def _lookup(values: Mapping[K, object], key: str) -> str:
    return f"MAP({literal(list(values))}, {literal(list(values.values()))})[{key}]" if values else "NULL"


def _classes(objects: Objects) -> dict[str, int]:
    indexes = {key.name: key.index_oid for key in objects.primary_keys}
    return _SYSTEM_CLASSES | indexes | {name: relation.oid for name, relation in objects.relations.items()}


def _to_number(numbers: Mapping[str, int]) -> str:
    """From a number, or from a name that may be quoted and have its schema."""
    name = rf"""regexp_replace(lower(replace(CAST(x AS VARCHAR), '"', '')), '^({SCHEMA}|pg_catalog)\.', '')"""
    return (
        f"(x) AS coalesce(TRY_CAST(x AS BIGINT), {_lookup({k.lower(): v for k, v in numbers.items()}, name)})"
    )


def _by_number(values: Mapping[int, object]) -> str:
    return f"(x, option := NULL) AS {_lookup(values, 'x')}"


def _column_comments(objects: Objects) -> str:
    comments = {
        f"{relation.oid} {relation.position(column)}": comment
        for relation in objects.relations.values()
        for column, comment in relation.comments.items()
    }
    found = _lookup(comments, "concat(x, ' ', place)")
    return f"(x, place) AS CAST({found} AS VARCHAR)"


def _index_definitions(objects: Objects) -> str:
    columns = {key.index_oid: quoted(key.column) for key in objects.primary_keys}
    whole = {
        key.index_oid: f"CREATE UNIQUE INDEX {quoted(key.name)} ON {SCHEMA}.{quoted(key.relation.name)} "
        f"USING btree ({quoted(key.column)})"
        for key in objects.primary_keys
    }
    body = f"CASE WHEN place = 0 THEN {_lookup(whole, 'x')} ELSE {_lookup(columns, 'x')} END"
    return f"(x, place := 0, pretty := NULL) AS {body}"


def _sizes(objects: Objects) -> str:
    numbers = {relation.oid: relation.bytes for relation in objects.relations.values()}
    return f"(x, fork := NULL) AS coalesce({_lookup(numbers, 'x')}, 0)"


_TITLES = {oid: type.title for oid, type in TYPES.items()}
_DIGITS = f"""CASE WHEN x = {NUMERIC.oid} AND modifier >= 4
    THEN concat('(', (modifier - 4) >> 16, ',', (modifier - 4) & 65535, ')') ELSE '' END"""

FIXED = {
    **dict.fromkeys(_TRUE.split(), f"{_ANY} AS TRUE"),
    **dict.fromkeys(_NOTHING.split(), f"{_ANY} AS CAST(NULL AS VARCHAR)"),
    **dict.fromkeys(
        ("pg_is_in_recovery", "pg_relation_is_publishable", "pg_is_other_temp_schema"), f"{_ANY} AS FALSE"
    ),
    **{
        f"has_{kind}_privilege": f"""(a, b) AS regexp_matches(b, {_READS}),
            (a, b, c) AS regexp_matches(c, {_READS}), (a, b, c, d) AS regexp_matches(d, {_READS})"""
        for kind in _PRIVILEGES
    },
    "version": "() AS " + literal(f"PostgreSQL {SERVER_VERSION} (Starlode {version('starlode')})"),
    "current_database": f"() AS {literal(DATABASE)}",
    "current_schema": f"() AS {literal(SCHEMA)}",
    "current_schemas": f"(implicit) AS if(implicit, ['pg_catalog', '{SCHEMA}'], ['{SCHEMA}'])",
    "pg_partition_ancestors": "(x) AS CAST(NULL AS BIGINT)",
    "pg_my_temp_schema": "() AS 0",
    "pg_get_userbyid": f"(x) AS {literal(OWNER)}",
    "pg_encoding_to_char": "(x) AS 'UTF8'",
    "pg_client_encoding": "() AS 'UTF8'",
    "getdatabaseencoding": "() AS 'UTF8'",
    "pg_size_pretty": "(x) AS formatReadableSize(CAST(x AS BIGINT))",
    "format_type": f"(x, modifier) AS {_lookup(_TITLES, 'x')} || {_DIGITS}",
    "to_regtype": _to_number({name: type.oid for type in TYPES.values() for name in (type.name, type.title)}),
    "regtype_name": _by_number(_TITLES),
    "to_regnamespace": _to_number(SCHEMAS),
    "regnamespace_name": _by_number({oid: name for name, oid in SCHEMAS.items()}),
}
OF_THE_STAR: dict[str, Callable[[Objects], str]] = {
    "to_regclass": lambda objects: _to_number(_classes(objects)),
    "regclass_name": lambda objects: _by_number(
        {oid: quoted(name) for name, oid in _classes(objects).items()}
    ),
    "obj_description": lambda objects: _by_number({r.oid: r.comment for r in objects.relations.values()}),
    "col_description": _column_comments,
    "pg_get_constraintdef": lambda objects: _by_number(
        {key.oid: key.definition for key in objects.constraints}
    ),
    "pg_get_indexdef": _index_definitions,
    "pg_get_viewdef": lambda objects: _by_number({r.oid: r.definition for r in objects.relations.values()}),
    **dict.fromkeys(("pg_relation_size", "pg_table_size", "pg_total_relation_size"), _sizes),
}
# Functions that stand in FROM. They become subqueries, since the guard admits no table macro.
GIVING_ROWS = {
    "pg_get_keywords": f"SELECT unnest({literal(sorted(KEYWORDS))}) AS word",
    "pg_partition_ancestors": "SELECT CAST(NULL AS BIGINT) AS relid, 0 AS depth WHERE FALSE",
}
