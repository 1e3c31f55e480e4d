"""The model as it takes shape, and the names that it has used."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from starlode.etl.drafting.document import Block, Value, one_or_list
from starlode.etl.drafting.names import Namer, plain_name
from starlode.etl.drafting.table import Column, Table
from starlode.warehouse.quoting import KEYWORDS


@dataclass(frozen=True)
class Role:
    """A fact's link to a dimension."""

    name: str
    dimension: str
    columns: tuple[Column, ...]  # the fact's columns that it uses
    key: Value = ""
    extras: Block = field(default_factory=Block)
    comment: str | None = None

    @property
    def key_columns(self) -> tuple[Column, ...]:
        """Those of `columns` that the fact's source needs for the link."""
        named = [self.key] if isinstance(self.key, str) else self.key
        return tuple(column for column in self.columns if column.name in named) or self.columns


@dataclass(frozen=True)
class Top:
    """The coarsest level of a hierarchy, at which a fact of targets or budgets may join it."""

    dimension: str
    level: str
    members: Table
    column: Column


@dataclass(frozen=True)
class Measure:
    name: str
    sql: Value
    comment: str | None = None
    columns: tuple[Column, ...] = ()  # the numbers that it adds up or averages


@dataclass
class Fact:
    name: str
    source: str
    key: list[str] = field(default_factory=list)
    roles: list[Role] = field(default_factory=list)
    attributes: Block = field(default_factory=Block)
    measures: list[Measure] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)


@dataclass
class Sketch:
    sql_sources: Block = field(default_factory=Block)
    dimensions: Block = field(default_factory=Block)
    shared: dict[Hashable, str] = field(default_factory=dict)  # dimensions, by what another fact would share
    tops: list[Top] = field(default_factory=list)
    source_names: Namer = field(default_factory=Namer)
    names: Namer = field(default_factory=lambda: Namer(["date", *KEYWORDS]))  # of facts, dimensions and roles
    _roles: dict[tuple[str, str], str] = field(default_factory=dict)

    def role_name(self, wanted: str, dimension: str) -> str:
        """A role's name means one dimension in every fact."""
        if wanted == dimension:
            return wanted
        if (wanted, dimension) not in self._roles:
            self._roles[wanted, dimension] = self.names.take(wanted, f"{wanted}_{dimension}")
        return self._roles[wanted, dimension]


def facts_section(facts: list[Fact]) -> Block:
    """Measures share one namespace, so a name that two facts want is prefixed in both."""
    wanted = Counter(measure.name for fact in facts for measure in fact.measures)
    levels = [name for fact in facts for role in fact.roles for name in (role.name, f"{role.name}_key")]
    namer = Namer([*KEYWORDS, *levels, *(name for fact in facts for name in fact.attributes)])
    section = Block()
    for fact in facts:
        block, roles, measures = Block(source=fact.source), Block(), Block()
        for role in fact.roles:
            roles.put(role.name, _role(role), role.comment)
        for measure in fact.measures:
            prefixed = _prefixed(fact.name, measure.name)
            choices = [measure.name] if wanted[measure.name] == 1 else []
            measures.put(namer.take(*choices, prefixed, f"total_{prefixed}"), measure.sql, measure.comment)
        if fact.key:
            block.put("key", one_or_list(fact.key), "A row that is seen again with this key is updated.")
        block.put("dimensions", roles)
        is_plain = not any(fact.attributes.all_comments()) and all(
            name == str(column).strip().lower() for name, column in fact.attributes.items()
        )
        block.put("attributes", list(fact.attributes) if is_plain else fact.attributes)
        block.put("measures", measures)
        section.put(fact.name, block, *fact.comments)
    return section


def _role(role: Role) -> Value:
    block = Block() if role.name == role.dimension else Block(dimension=role.dimension)
    if not block and not role.extras:
        return role.key
    block.update(Block(key=role.key) if role.key else Block())
    block.update(role.extras)
    return block


def _prefixed(fact: str, measure: str) -> str:
    """`internet_sales` and `sales_amount` make `internet_sales_amount`."""
    start, end = fact.split("_"), measure.split("_")
    if end[0] in ("avg", "sum") and end[1:]:
        return f"{end[0]}_{_prefixed(fact, '_'.join(end[1:]))}"
    return plain_name([*start, *(end[1:] if end[0] == start[-1] else end)])
