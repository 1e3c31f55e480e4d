"""Finding dimensions among a fact's own columns, as a flat export needs.

A column moves to a keyed dimension only if no row would change its value there. So a total by any
attribute equals the source's. The one exception is a member's name, and a comment says how it was settled.
"""

from collections.abc import Iterator, Sequence

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.dimensions import dimension_name, is_attribute, keyed_block, put_hierarchies
from starlode.etl.drafting.document import Block, named_columns
from starlode.etl.drafting.hierarchies import FEW_ROWS, Chain, are_synonyms, find_hierarchies
from starlode.etl.drafting.kinds import Kind
from starlode.etl.drafting.labels import attribute_names, is_grouping, is_place, label_of, qualifier
from starlode.etl.drafting.names import Namer, plain_name, roots, subject
from starlode.etl.drafting.sketch import Role, Sketch, Top
from starlode.etl.drafting.table import Column, Table
from starlode.warehouse.text import counted

_STRAY_SHARE = 0.2  # of a key's rows: a name on fewer is a slip or a note, and on more is another thing
_CLAIMED = (Kind.ID, Kind.LEVEL, Kind.POSTCODE, Kind.DETAIL, Kind.DATE, Kind.RATE)


def keyed_roles(sketch: Sketch, table: Table, free: list[Column], keys: list[Column]) -> Iterator[Role]:
    """A dimension for each of `keys`. The columns that they take are removed from `free`."""
    for key in sorted(keys, key=lambda column: -column.values.distinct):
        if key in free and (role := _keyed_role(sketch, table, key, free)):
            free[:] = [column for column in free if column not in role.columns]
            yield role


def _keyed_role(sketch: Sketch, table: Table, key: Column, free: list[Column]) -> Role | None:
    noun = dimension_name(key)
    follows = table.dependencies.of(key.name)
    near = [
        column
        for column in free
        if column.kind in _CLAIMED
        and (dependency := follows.get(column.name))
        and not dependency.keyless
        and (dependency.holds(0.5) or (dependency.is_exact and _is_named_for(table, column, key)))
    ]
    exact = [column for column in near if follows[column.name].is_exact]
    names = [column for column in near if column.values.distinct >= key.values.distinct / 2]
    label = label_of(noun or key.title, names, key.values.distinct)
    if len(label) > 1 and not set(label) <= set(exact):
        label = []
    sharing = (noun, key.values.is_text)
    if noun and sharing in sketch.shared:
        return Role(sketch.shared[sharing], sketch.shared[sharing], (key,), key.name)
    if not exact and not label and not (noun and key.terms[-1] in known.ID):
        return None

    noun = noun or (label[0].title if label else key.title)
    name = sketch.shared[sharing] = sketch.names.take(noun, f"{table.noun}_{noun}")
    columns = list(dict.fromkeys([key, *label, *(c for c in exact if is_attribute(c, table))]))
    members = _members(table, key, columns[1:])
    own = [members.columns[column.name] for column in columns]
    conflicts = follows[label[0].name].conflicts if label else 0
    several = (
        f"{counted(conflicts, 'value')} of {key.name} {'has' if conflicts == 1 else 'have'} more than one"
    )
    widens = conflicts > 0 and _names_other_things(table, key, label[0])
    block = keyed_block(sketch, name, members, own[: 1 + widens], own, own[1 : 1 + len(label)])
    if widens:
        reason = "Each is a member of its own, which keeps totals by either column as in the source."
        block.comments["key"].append(f"{several} {label[0].name}. {reason}")
    elif conflicts:
        reason = "Each takes its most common one, so totals by that column differ from the source's."
        block.put("pick", "most_common", f"{several} {label[0].name}, or lack it on some rows. {reason}")
    sketch.dimensions.put(name, block)
    return Role(name, name, tuple(dict.fromkeys([*columns, *exact])), block["key"])


def _is_named_for(table: Table, column: Column, key: Column) -> bool:
    about = roots(subject(key.own_name))
    if table.rows < FEW_ROWS and dimension_name(key) == "product" and known.GROUP.among(column.terms):
        return True
    return bool(about) and roots(column.terms)[: len(about)] == about


def _members(table: Table, key: Column, columns: Sequence[Column]) -> Table:
    values = "".join(f", min({column.sql}) AS {column.sql}" for column in columns)
    return table.derive(
        f"SELECT 0 AS _file, min(_row) AS _row, {key.sql}{values} FROM {table.relation} "
        f"WHERE {key.sql} IS NOT NULL GROUP BY {key.sql}",
        [key, *columns],
    )


def _names_other_things(table: Table, key: Column, label: Column) -> bool:
    """Whether a key with two names stands for two things, rather than for one that was misspelt."""
    if label.values.filled < key.values.filled:
        return False
    pairs = f"SELECT {key.sql} AS k, {label.sql} AS v, count(*) AS n FROM {table.relation} GROUP BY ALL"
    spellings = r"count(DISTINCT regexp_replace(lower(v), '[^\pL\pN]', '', 'g'))"
    (share,) = table.fetch_row(
        f"SELECT sum(strays) / sum(total) FROM (SELECT sum(n) AS total, "
        f"CASE WHEN {spellings} > 1 THEN sum(n) - max(n) ELSE 0 END AS strays "
        f"FROM ({pairs}) GROUP BY k HAVING count(*) > 1)"
    )
    return bool(share and share >= _STRAY_SHARE)


def keyless_roles(sketch: Sketch, table: Table, free: list[Column]) -> Iterator[Role]:
    """A dimension for each set of hierarchies that share levels. Their columns are removed from `free`."""
    while chains := _connected(
        find_hierarchies(table, [c for c in free if c.values.distinct < table.rows or is_place(c)])
    ):
        levels = list(dict.fromkeys(column for chain in chains for column in chain))
        finest = chains[0][-1]
        columns = [column for column in free if column in levels or _goes_with(table, column, levels)]
        free[:] = [column for column in free if column not in columns]
        sharing = frozenset((column.origin, column.name) for column in columns)
        if sharing not in sketch.shared:
            noun = _name_of(finest)
            name = sketch.shared[sharing] = sketch.names.take(noun, f"{table.noun}_{noun}")
            namer = Namer([f"{name}_key", name])
            names = {
                column: namer.take(*attribute_names(column, name)[:2], "name")
                for column in dict.fromkeys(
                    [*sorted(levels, key=lambda level: level.values.distinct), *columns]
                )
            }
            block = Block(source=table.name)
            block.put("attributes", named_columns({short: column.name for column, short in names.items()}))
            put_hierarchies(block, chains, names, None)
            sketch.tops += [Top(name, names[chain[0]], table, chain[0]) for chain in chains]
            sketch.dimensions.put(name, block, "It has no key: each combination of attributes is a member.")
        yield Role(sketch.shared[sharing], sketch.shared[sharing], tuple(columns))


def _connected(chains: list[Chain]) -> list[Chain]:
    return [chain for chain in chains if set(chain) & set(chains[0])]


def _goes_with(table: Table, column: Column, levels: list[Column]) -> bool:
    if column.kind is Kind.POSTCODE:
        return any(is_place(level) and qualifier(level) == qualifier(column) for level in levels)
    return column.kind in (Kind.LEVEL, Kind.ID) and any(
        are_synonyms(table, level, column) for level in levels
    )


def _name_of(finest: Column) -> str:
    if is_place(finest):
        return plain_name(qualifier(finest), "place")
    if is_grouping(finest):
        owner = [term for term in finest.terms[:-1] if term != "sub"]
        return plain_name(owner, "classification")
    return plain_name([term for term in subject(finest.own_name) if term not in known.NAME], "item")
