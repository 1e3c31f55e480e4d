"""The tables of information_schema that clients read, and one of our own that lists the measures."""

from collections.abc import Iterator

from starlode.server import types
from starlode.server.catalog.objects import DATABASE, OWNER, SCHEMA, SCHEMAS, Constraint, Objects
from starlode.server.catalog.tables import Row, Tables

TABLES = Tables("information_schema")

_TABLE = f"table_catalog={DATABASE} table_schema={SCHEMA} table_name"
_CONSTRAINT = f"constraint_catalog={DATABASE} constraint_schema={SCHEMA} constraint_name"
_BITS = {types.INT2: 16, types.INT4: 32, types.INT8: 64, types.FLOAT4: 24, types.FLOAT8: 53}
_SECOND_PLACES = {types.DATE: 0} | dict.fromkeys(
    (types.TIME, types.TIMESTAMP, types.TIMESTAMPTZ, types.INTERVAL), 6
)


@TABLES.define(
    f"catalog_name={DATABASE} schema_name schema_owner={OWNER} default_character_set_name sql_path"
)
def schemata(_: Objects) -> Iterator[Row]:
    return ({"schema_name": name} for name in SCHEMAS)


@TABLES.define(f"{_TABLE} table_type is_insertable_into=NO is_typed=NO commit_action")
def tables(objects: Objects) -> Iterator[Row]:
    for relation in objects.relations.values():
        yield {"table_name": relation.name, "table_type": "VIEW" if relation.definition else "BASE TABLE"}


@TABLES.define(f"{_TABLE} view_definition check_option=NONE is_updatable=NO is_insertable_into=NO")
def views(objects: Objects) -> Iterator[Row]:
    found = (relation for relation in objects.relations.values() if relation.definition)
    return ({"table_name": view.name, "view_definition": view.definition} for view in found)


@TABLES.define(
    f"""{_TABLE} column_name ordinal_position% column_default is_nullable data_type character_maximum_length%
    character_octet_length% numeric_precision% numeric_precision_radix% numeric_scale% datetime_precision%
    interval_type character_set_name collation_name domain_schema domain_name udt_catalog={DATABASE}
    udt_schema=pg_catalog udt_name is_identity=NO identity_generation is_generated=NEVER generation_expression
    is_updatable=NO"""
)
def columns(objects: Objects) -> Iterator[Row]:
    for relation in objects.relations.values():
        for position, column in enumerate(relation.columns, 1):
            type = column.type
            precision, scale = column.digits or (
                _BITS.get(type),
                0 if type.name.startswith("int") and type in _BITS else None,
            )
            yield {
                "table_name": relation.name,
                "column_name": column.name,
                "ordinal_position": position,
                "is_nullable": "NO" if objects.is_required(relation, column.name) else "YES",
                "data_type": "ARRAY" if type.element else type.title,
                "numeric_precision": precision,
                "numeric_precision_radix": precision and (10 if column.digits else 2),
                "numeric_scale": scale,
                "datetime_precision": _SECOND_PLACES.get(type),
                "udt_name": type.name,
            }


@TABLES.define(f"{_CONSTRAINT} {_TABLE} constraint_type is_deferrable=NO initially_deferred=NO enforced=YES")
def table_constraints(objects: Objects) -> Iterator[Row]:
    for key in objects.constraints:
        yield _usage(key, key) | {"constraint_type": "FOREIGN KEY" if key.target else "PRIMARY KEY"}


@TABLES.define(f"{_CONSTRAINT} {_TABLE} column_name ordinal_position%=1 position_in_unique_constraint%")
def key_column_usage(objects: Objects) -> Iterator[Row]:
    for key in objects.constraints:
        yield _usage(key, key) | {"position_in_unique_constraint": 1 if key.target else None}


@TABLES.define(f"{_TABLE} column_name {_CONSTRAINT}")
def constraint_column_usage(objects: Objects) -> Iterator[Row]:
    return (_usage(key, key.target or key) for key in objects.constraints)


@TABLES.define(
    f"""{_CONSTRAINT} unique_constraint_catalog={DATABASE} unique_constraint_schema={SCHEMA}
    unique_constraint_name match_option=NONE update_rule delete_rule"""
)
def referential_constraints(objects: Objects) -> Iterator[Row]:
    rules = {"update_rule": "NO ACTION", "delete_rule": "NO ACTION"}
    for key in objects.foreign_keys:
        yield {"constraint_name": key.name, "unique_constraint_name": key.target and key.target.name, **rules}


@TABLES.define("measure_name fact_name definition format description")
def measures(objects: Objects) -> Iterator[Row]:
    for measure in objects.star.measures.values():
        named = {"measure_name": measure.name, "fact_name": measure.fact, "definition": measure.sql}
        yield named | {"format": measure.format, "description": measure.description}


TABLES.single(character_sets="character_set_catalog character_set_schema character_set_name=UTF8")
TABLES.empty(
    check_constraints=f"{_CONSTRAINT} check_clause",
    routines="specific_schema specific_name routine_catalog routine_schema routine_name routine_type",
    sequences="sequence_catalog sequence_schema sequence_name data_type",
)


def _usage(key: Constraint, of: Constraint) -> dict[str, object]:
    return {"constraint_name": key.name, "table_name": of.relation.name, "column_name": of.column}
