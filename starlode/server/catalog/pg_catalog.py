"""The tables of pg_catalog that clients read, in the shape of PostgreSQL 15's."""

from collections.abc import Iterator

from starlode.server.catalog.objects import (
    DATABASE,
    DATABASE_OID,
    OWNER,
    OWNER_OID,
    SCHEMA,
    SCHEMA_OID,
    SCHEMAS,
    Objects,
    oid_of,
)
from starlode.server.catalog.tables import Row, Tables
from starlode.server.settings import DEFAULTS
from starlode.server.types import TYPES, Type

CLASS_OID = 1259  # of pg_class itself
HEAP_OID, BTREE_OID = 2, 403

_DEFAULT_COLLATION = 100
_UTF8 = 6
_UNDERSCORED = ("date", "time", "timestamp", "timestamptz", "interval", "numeric", "uuid", "json")

TABLES = Tables("pg_catalog")


@TABLES.define(f"oid# nspname nspowner#={OWNER_OID} nspacl[]")
def pg_namespace(_: Objects) -> Iterator[Row]:
    return ({"oid": oid, "nspname": name} for name, oid in SCHEMAS.items())


@TABLES.define(
    f"""oid# relname relnamespace#={SCHEMA_OID} reltype#=0 reloftype#=0 relowner#={OWNER_OID} relam#=0
    relfilenode#=0 reltablespace#=0 relpages%=0 reltuples. relallvisible%=0 reltoastrelid#=0 relhasindex?
    relisshared? relpersistence=p relkind relnatts^ relchecks^=0 relhasrules? relhastriggers? relhassubclass?
    relrowsecurity? relforcerowsecurity? relispopulated?=1 relreplident=d relispartition? relacl[]
    reloptions[] relpartbound"""
)
def pg_class(objects: Objects) -> Iterator[Row]:
    for relation in objects.relations.values():
        keys = [key for key in objects.constraints if key.relation is relation]
        yield {
            "oid": relation.oid,
            "relname": relation.name,
            "relam": 0 if relation.definition else HEAP_OID,
            "relpages": relation.bytes // 8192,
            "reltuples": relation.rows,
            "relhasindex": any(not key.target for key in keys),
            "relkind": "v" if relation.definition else "r",
            "relnatts": len(relation.kinds),
            "relhastriggers": bool(keys),  # psql looks for foreign keys only then
        }
    for key in objects.primary_keys:
        index = {"oid": key.index_oid, "relname": key.name, "relkind": "i", "relam": BTREE_OID}
        yield index | {"reltuples": key.relation.rows, "relnatts": 1}


@TABLES.define(
    """attrelid# attname atttypid# attstattarget%=-1 attlen^ attnum^ attndims%=0 atttypmod% attbyval?
    attalign=i attstorage=p attcompression= attnotnull? atthasdef? atthasmissing? attidentity= attgenerated=
    attisdropped? attislocal?=1 attinhcount%=0 attcollation# attacl[] attoptions[] attfdwoptions[]"""
)
def pg_attribute(objects: Objects) -> Iterator[Row]:
    listed = [(relation.oid, relation, relation.columns) for relation in objects.relations.values()]
    listed += [(k.index_oid, k.relation, [k.relation.columns[k.position - 1]]) for k in objects.primary_keys]
    for oid, relation, columns in listed:
        for position, column in enumerate(columns, 1):
            yield {
                "attrelid": oid,
                "attname": column.name,
                "atttypid": column.type.oid,
                "attlen": column.type.size,
                "attnum": position,
                "atttypmod": column.modifier,
                "attnotnull": objects.is_required(relation, column.name),
                "attcollation": _collation(column.type),
            }


@TABLES.define(
    f"""oid# typname typnamespace#=11 typowner#={OWNER_OID} typlen^ typbyval? typtype=b typcategory
    typispreferred? typisdefined?=1 typdelim=, typrelid#=0 typelem# typarray# typinput typoutput typreceive#
    typsend typalign=i typstorage=p typnotnull? typbasetype#=0 typtypmod%=-1 typndims%=0 typcollation#
    typdefaultbin typdefault typacl[]"""
)
def pg_type(_: Objects) -> Iterator[Row]:
    for type in TYPES.values():
        yield {
            "oid": type.oid,
            "typname": type.name,
            "typlen": type.size,
            "typcategory": type.category,
            "typelem": type.element.oid if type.element else 0,
            "typarray": type.array_oid,
            "typinput": _routine(type, "in"),
            "typoutput": _routine(type, "out"),
            "typreceive": oid_of(_routine(type, "recv")),  # Npgsql joins it to pg_proc
            "typsend": _routine(type, "send"),
            "typcollation": _collation(type),
        }


@TABLES.define(
    f"""oid# proname pronamespace#=11 proowner#={OWNER_OID} prolang#=12 prokind=f prosecdef? proisstrict?
    proretset? provolatile=i pronargs^=1 prorettype# proargtypes#[] proallargtypes#[] proargmodes[]
    proargnames[] prosrc proacl[]"""
)
def pg_proc(_: Objects) -> Iterator[Row]:
    routines = {_routine(type, "recv"): type.oid for type in TYPES.values()}
    return ({"oid": oid_of(name), "proname": name, "prorettype": oid} for name, oid in routines.items())


@TABLES.define(
    f"""oid# conname connamespace#={SCHEMA_OID} contype condeferrable? condeferred? convalidated?=1 conrelid#
    contypid#=0 conindid# conparentid#=0 confrelid#=0 confupdtype confdeltype confmatchtype conislocal?=1
    coninhcount%=0 connoinherit?=1 conkey^[] confkey^[] conbin"""
)
def pg_constraint(objects: Objects) -> Iterator[Row]:
    for key in objects.constraints:
        row = {"oid": key.oid, "conname": key.name, "conrelid": key.relation.oid, "conindid": key.index_oid}
        rules = dict(
            zip(("confupdtype", "confdeltype", "confmatchtype"), "aas" if key.target else "   ", strict=True)
        )
        target = (
            {"confrelid": key.target.relation.oid, "confkey": [key.target.position]} if key.target else {}
        )
        yield row | rules | target | {"contype": "f" if key.target else "p", "conkey": [key.position]}


@TABLES.define(
    """indexrelid# indrelid# indnatts^=1 indnkeyatts^=1 indisunique?=1 indnullsnotdistinct? indisprimary?=1
    indisexclusion? indimmediate?=1 indisclustered? indisvalid?=1 indcheckxmin? indisready?=1 indislive?=1
    indisreplident? indkey^[] indcollation#[] indclass#[] indoption^[] indexprs indpred"""
)
def pg_index(objects: Objects) -> Iterator[Row]:
    for key in objects.primary_keys:
        vectors = {"indkey": [key.position], "indcollation": [0], "indclass": [1978], "indoption": [0]}
        yield {"indexrelid": key.index_oid, "indrelid": key.relation.oid, **vectors}


@TABLES.define(f"objoid# classoid#={CLASS_OID} objsubid% description")
def pg_description(objects: Objects) -> Iterator[Row]:
    for relation in objects.relations.values():
        yield {"objoid": relation.oid, "objsubid": 0, "description": relation.comment}
        for column, comment in relation.comments.items():
            yield {"objoid": relation.oid, "objsubid": relation.position(column), "description": comment}


@TABLES.define(
    f"schemaname={SCHEMA} tablename tableowner={OWNER} tablespace hasindexes? hasrules? hastriggers?"
)
def pg_tables(objects: Objects) -> Iterator[Row]:
    indexed = {key.relation.name for key in objects.primary_keys}
    tables = (name for name, relation in objects.relations.items() if not relation.definition)
    return ({"tablename": name, "hasindexes": name in indexed} for name in tables)


@TABLES.define(f"schemaname={SCHEMA} viewname viewowner={OWNER} definition")
def pg_views(objects: Objects) -> Iterator[Row]:
    return (
        {"viewname": r.name, "definition": r.definition} for r in objects.relations.values() if r.definition
    )


@TABLES.define(f"relid# schemaname={SCHEMA} relname n_live_tup# n_dead_tup#=0")
def pg_stat_user_tables(objects: Objects) -> Iterator[Row]:
    tables = (relation for relation in objects.relations.values() if not relation.definition)
    return ({"relid": table.oid, "relname": table.name, "n_live_tup": table.rows} for table in tables)


@TABLES.define("name setting unit category short_desc context=user vartype=string source=default")
def pg_settings(_: Objects) -> Iterator[Row]:
    return ({"name": name, "setting": value} for name, value in DEFAULTS.items())


@TABLES.define("oid# amname amtype")
def pg_am(_: Objects) -> Iterator[Row]:
    yield {"oid": HEAP_OID, "amname": "heap", "amtype": "t"}
    yield {"oid": BTREE_OID, "amname": "btree", "amtype": "i"}


TABLES.single(
    pg_database=f"""oid#={DATABASE_OID} datname={DATABASE} datdba#={OWNER_OID} encoding%={_UTF8}
    datlocprovider=c datistemplate? datallowconn?=1 datconnlimit%=-1 dattablespace#=1663 datcollate=C
    datctype=C daticulocale datacl[]""",
    pg_roles=f"""oid#={OWNER_OID} rolname={OWNER} rolsuper? rolinherit?=1 rolcreaterole?
    rolcreatedb? rolcanlogin?=1 rolreplication? rolconnlimit%=-1 rolvaliduntil rolbypassrls? rolconfig[]""",
    pg_user=f"usename={OWNER} usesysid#={OWNER_OID} usecreatedb? usesuper? userepl? usebypassrls?",
    pg_collation=f"oid#={_DEFAULT_COLLATION} collname=default collnamespace#=11 collprovider=d",
    pg_tablespace=f"oid#=1663 spcname=pg_default spcowner#={OWNER_OID} spcacl[] spcoptions[]",
    pg_opclass=f"oid#=1978 opcmethod#={BTREE_OID} opcname=int4_ops opcnamespace#=11 opcdefault?=1",
)
TABLES.empty(
    pg_attrdef="oid# adrelid# adnum^ adbin",
    pg_auth_members="roleid# member# grantor# admin_option?",
    pg_depend="classid# objid# objsubid% refclassid# refobjid# refobjsubid% deptype",
    pg_enum="oid# enumtypid# enumsortorder. enumlabel",
    pg_event_trigger="oid# evtname evtevent evtowner# evtfoid# evtenabled",
    pg_extension="oid# extname extowner# extnamespace# extrelocatable? extversion",
    pg_foreign_server="oid# srvname srvowner# srvfdw# srvoptions[]",
    pg_foreign_table="ftrelid# ftserver# ftoptions[]",
    pg_inherits="inhrelid# inhparent# inhseqno% inhdetachpending?",
    pg_language="oid# lanname lanowner# lanispl? lanpltrusted?",
    pg_matviews="schemaname matviewname matviewowner tablespace hasindexes? ispopulated? definition",
    pg_partitioned_table="partrelid# partstrat partnatts^ partattrs^[]",
    pg_policy="oid# polname polrelid# polcmd polpermissive? polroles#[] polqual polwithcheck",
    pg_publication="oid# pubname pubowner# puballtables? pubinsert? pubupdate? pubdelete? pubtruncate?",
    pg_publication_namespace="oid# pnpubid# pnnspid#",
    pg_publication_rel="oid# prpubid# prrelid# prqual prattrs^[]",
    pg_range="rngtypid# rngsubtype# rngmultitypid# rngcollation#",
    pg_rewrite="oid# rulename ev_class# ev_type ev_enabled is_instead?",
    pg_sequence="seqrelid# seqtypid# seqstart# seqincrement# seqmax# seqmin# seqcache# seqcycle?",
    pg_shdescription="objoid# classoid# description",
    pg_statistic_ext="oid# stxrelid# stxname stxnamespace# stxstattarget% stxkeys^[] stxkind[]",
    pg_trigger="""oid# tgrelid# tgparentid# tgname tgfoid# tgtype^ tgenabled tgisinternal? tgconstrrelid#
    tgconstraint# tgdeferrable? tginitdeferred? tgnargs^ tgargs""",
)


def _collation(type: Type) -> int:
    return _DEFAULT_COLLATION if (type.element or type).category == "S" else 0


def _routine(type: Type, verb: str) -> str:
    return f"array_{verb}" if type.element else f"{type.name}{'_' * (type.name in _UNDERSCORED)}{verb}"
