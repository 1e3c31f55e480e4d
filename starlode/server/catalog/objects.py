"""The star as PostgreSQL's objects: relations, their comments and their keys, each with a number."""

import re
import zlib
from dataclasses import dataclass

from starlode.server.types import Column, column_of
from starlode.warehouse.connection import Connection
from starlode.warehouse.quoting import KEYWORDS, identifier
from starlode.warehouse.sql.views import public_tables
from starlode.warehouse.star.formula import Aggregate
from starlode.warehouse.star.star import ANCESTOR_COLUMN, DimensionTable, FactTable, Star
from starlode.warehouse.store.manifest import Manifest

DATABASE, SCHEMA, OWNER = "starlode", "public", "starlode"
DATABASE_OID, SCHEMA_OID, OWNER_OID = 5, 2200, 10
SCHEMAS = {"pg_catalog": 11, SCHEMA: SCHEMA_OID, "information_schema": 13000}

_FIRST_OID = 16384  # those below are PostgreSQL's own


@dataclass(frozen=True)
class Relation:
    name: str
    kinds: dict[str, str]  # each column's type in DuckDB
    rows: int
    bytes: int
    comment: str
    comments: dict[str, str]
    definition: str | None = None  # of a view

    @property
    def oid(self) -> int:
        return oid_of(self.name)

    @property
    def columns(self) -> list[Column]:
        return [column_of(name, kind) for name, kind in self.kinds.items()]

    def position(self, column: str) -> int:
        return list(self.kinds).index(column) + 1


@dataclass(frozen=True)
class Constraint:
    """A primary key or, with a `target`, a foreign key to that one. Each has one column."""

    relation: Relation
    column: str
    target: "Constraint | None" = None

    @property
    def name(self) -> str:
        return f"{self.relation.name}_{self.column}_fkey" if self.target else f"{self.relation.name}_pkey"

    @property
    def oid(self) -> int:
        return oid_of(f"constraint {self.name}")

    @property
    def index_oid(self) -> int:
        return oid_of((self.target or self).name)

    @property
    def position(self) -> int:
        return self.relation.position(self.column)

    @property
    def definition(self) -> str:
        if not self.target:
            return f"PRIMARY KEY ({quoted(self.column)})"
        target = f"{quoted(self.target.relation.name)}({quoted(self.target.column)})"
        return f"FOREIGN KEY ({quoted(self.column)}) REFERENCES {target}"


@dataclass(frozen=True)
class Objects:
    star: Star
    relations: dict[str, Relation]
    primary_keys: list[Constraint]
    foreign_keys: list[Constraint]

    @property
    def constraints(self) -> list[Constraint]:
        return self.primary_keys + self.foreign_keys

    def is_required(self, relation: Relation, column: str) -> bool:
        return any(key.relation is relation and key.column == column for key in self.constraints)


def oid_of(name: str) -> int:
    """From the name, so that it stays the same across loads."""
    return _FIRST_OID + zlib.crc32(name.encode()) % (2**31 - _FIRST_OID)


def quoted(name: str) -> str:
    is_plain = re.fullmatch(r"[a-z_][a-z0-9_]*", name) and name not in KEYWORDS
    return name if is_plain else '"' + name.replace('"', '""') + '"'


def objects_of(manifest: Manifest, views: dict[str, str], connection: Connection) -> Objects:
    star, comments = manifest.star, _comments(manifest.star)
    relations = {
        name: Relation(
            name, table.public_columns, table.rows, table.bytes, *comments.get(name, ("A saved result.", {}))
        )
        for name, table in public_tables(manifest).items()
    }
    for name, definition in views.items():
        view = connection.sql(f"FROM {identifier(name)}")
        kinds = dict(zip(view.columns, map(str, view.types), strict=True))
        relations[name] = Relation(name, kinds, -1, 0, *comments[name], definition)
    primary = {name: Constraint(relations[d.table], d.key_column) for name, d in star.dimensions.items()}
    foreign = [
        Constraint(relations[dimension.tree_table], column, primary[name])
        for name, dimension in star.dimensions.items()
        for column in ((ANCESTOR_COLUMN, dimension.key_column) if dimension.parent else ())
    ]
    for fact in star.facts.values():
        for link in fact.links.values():
            target = primary[link.dimension]
            column = target.column if link.bridge else link.column
            foreign.append(Constraint(relations[link.bridge or fact.table], column, target))
    return Objects(star, relations, list(primary.values()), foreign)


def _comments(star: Star) -> dict[str, tuple[str, dict[str, str]]]:
    """Each relation's comment, and those of its columns."""
    found = {}
    for dimension in star.dimensions.values():
        found[dimension.table] = _about_dimension(dimension)
        found[dimension.tree_table] = f"Each {dimension.name} with itself and each of its ancestors.", {}
    for fact in star.facts.values():
        columns = _about_inputs(fact, star)
        measures = [m.name for m in star.measures.values() if m.fact in (fact.name, None)]
        found[fact.table] = f"The fact {fact.name}.", columns
        about = f"The fact {fact.name} with its dimensions. MEASURE() takes: {', '.join(measures)}."
        found[fact.name] = about, columns
        for link in fact.links.values():
            found[link.bridge or ""] = f"The members of each {link.role} group of {fact.name}.", {}
    return found


def _about_dimension(dimension: DimensionTable) -> tuple[str, dict[str, str]]:
    paths = "".join(f" Hierarchy: {' > '.join(levels)}." for levels in dimension.hierarchies.values())
    return f"The dimension {dimension.name}.{paths}", {dimension.key_column: "0 is the unknown member."}


def _about_inputs(fact: FactTable, star: Star) -> dict[str, str]:
    found = {}
    for measure in star.measures.values():
        match measure.formula:
            case Aggregate(fact.name, "sum", str(column), _, over_time):
                usage = f"A balance: do not add it up over dates, but use MEASURE({quoted(measure.name)})."
                found[column] = " ".join(filter(None, [measure.description, over_time and usage]))
    return {column: comment for column, comment in found.items() if comment}
