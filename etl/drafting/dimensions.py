"""Writing a dimension: its attributes, label and hierarchies."""

from collections.abc import Sequence

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.document import Block, named_columns, one_or_list
from starlode.etl.drafting.hierarchies import MAX_HIERARCHIES, Chain, find_hierarchies
from starlode.etl.drafting.joins import Joins
from starlode.etl.drafting.kinds import GROUPED, MEASURED, Kind
from starlode.etl.drafting.labels import attribute_names, is_name_part, is_place, is_plain_name, label_of
from starlode.etl.drafting.names import Namer, about_same, plain_name, subject
from starlode.etl.drafting.sketch import Sketch, Top
from starlode.etl.drafting.table import Column, Table
from starlode.warehouse.quoting import identifiers
from starlode.warehouse.star.star import INFERRED_COLUMN
from starlode.warehouse.text import counted


def table_dimension(sketch: Sketch, joins: Joins, table: Table) -> str:
    """The name of the dimension that has a member for each row of `table`, drafted when first asked for."""
    if table not in sketch.shared:
        view = joins.view(table)
        key = [view.columns[column] for column in table.key]
        # A catalog whose key is product_id holds products.
        by_key = dimension_name(key[0]) if len(key) == 1 and not about_same(key[0].name, table.name) else ""
        noun = by_key if by_key in known.LEVEL else table.noun
        name = sketch.shared[table] = sketch.names.take(noun, table.noun, f"{noun}_member")
        rest = [c for c in view.columns.values() if c.name not in (*table.key, table.parent, table.effective)]
        rest = [c for c in rest if c.origin == table.name or c.kind is not Kind.ID]
        own = [column for column in rest if column.origin == table.name]
        block = keyed_block(sketch, name, view, key, rest, label_of(noun, own, key[0].values.distinct))
        if table.parent:
            block["parent"] = table.parent
        if table.effective:
            changing = {c.name for c in rest if c.kind is not Kind.DATE and not view.follows(key[0], c)}
            _put_history(block, table.effective, changing)
        elif conflicts := _conflicts(view, key, rest):
            comment = f"Rows disagree on {counted(conflicts, 'key')}. Each takes its most common values."
            block.put("pick", "most_common", comment)
        sketch.dimensions.put(name, block, left_out([c for c in rest if not is_attribute(c, view)]))
    return sketch.shared[table]


def _put_history(block: Block, effective: str, changing: set[str]) -> None:
    attributes = block.get("attributes", [])
    named = attributes if isinstance(attributes, Block) else {name: name for name in attributes}
    folded = {name.strip().lower() for name in changing}
    if tracked := [name for name, column in named.items() if str(column).strip().lower() in folded]:
        comment = "A key has a row for each change. A fact is counted under the values that held on its date."
        block.put("history", Block(track=tracked, effective=effective), comment)
    else:
        block.put("latest_by", effective, "A key has a row for each change, of which the latest wins.")


def keyed_block(
    sketch: Sketch,
    name: str,
    members: Table,
    key: Sequence[Column],
    columns: Sequence[Column],
    label: Sequence[Column],
) -> Block:
    """A dimension over `members`, which has a row for each."""
    namer = Namer([f"{name}_key", INFERRED_COLUMN])
    attributes: dict[str, str] = {}
    for column in key:
        short = namer.take(column.title, f"{name}_id")
        if short != column.name and column not in label:
            attributes[short] = column.name
    shown = None
    if label:
        is_plain = len(label) > 1 or is_plain_name(label[0], name) or is_plain_name(label[0], members.name)
        is_description = label[0].terms == ("description",)
        shown = namer.take("name" if is_plain and not is_description else label[0].title)
        attributes[shown] = (
            label[0].name if len(label) == 1 else f"concat_ws(' ', {identifiers(c.name for c in label)})"
        )
    rest = [c for c in columns if c not in label and c not in key and is_attribute(c, members)]
    rest = [column for column in rest if not (label and is_name_part(column))]
    names = {column: namer.take(*attribute_names(column, name)) for column in rest}
    attributes |= {short: column.name for column, short in names.items()}

    block = Block(source=members.name, key=one_or_list([column.name for column in key]))
    block.put("attributes", named_columns(attributes))
    if shown:
        block["label"] = shown
    chains = find_hierarchies(members, rest)
    covered = {column for chain in chains for column in chain}
    lone = [(c,) for c in rest if c not in covered and _gathers(c, members) and shown]
    chains = (chains + lone)[:MAX_HIERARCHIES]
    put_hierarchies(block, chains, names, shown)
    sketch.tops += [Top(name, names[chain[0]], members, chain[0]) for chain in chains]
    return block


def put_hierarchies(
    block: Block, chains: Sequence[Chain], names: dict[Column, str], leaf: str | None
) -> None:
    hierarchies, namer = Block(), Namer()
    for chain in chains:
        levels = [names[column] for column in chain]
        hierarchies[namer.take(f"by_{levels[0]}")] = [*levels, *([leaf] if leaf else [])]
    if len(hierarchies) == 1:
        block["hierarchy"] = next(iter(hierarchies.values()))
    else:
        block.put("hierarchies", hierarchies)


def is_attribute(column: Column, table: Table) -> bool:
    if known.LANGUAGE.among(column.terms[:1]) and any("english" in c.terms for c in table.columns.values()):
        return False
    return column.kind in (*GROUPED, *MEASURED, Kind.DATE)


def left_out(columns: Sequence[Column]) -> str | None:
    names = [column.name for column in columns if column.kind not in (Kind.JOINED, Kind.UNSTORED)]
    return f"Columns left out: {', '.join(names)}." if names else None


def dimension_name(key: Column) -> str:
    """What the things that `key` identifies are called; empty if it does not say."""
    about = subject(key.own_name)
    if known.ARTICLE_CODE.among(key.terms) and len(about) <= 1:
        return "product"
    return plain_name(about) if about else ""


def _gathers(column: Column, members: Table) -> bool:
    """Whether it makes a hierarchy even alone, as a category does."""
    named = known.GROUP.among(column.terms) or is_place(column) or column.origin != members.name
    is_level = column.kind is Kind.LEVEL and column.values.is_text
    return named and is_level and 1 < column.values.distinct < members.rows


def _conflicts(view: Table, key: Sequence[Column], columns: Sequence[Column]) -> int:
    """How many keys are on rows that differ."""
    if len(key) > 1 or key[0].values.distinct == key[0].values.filled:
        return 0
    used = identifiers(
        column.name for column in (*key, *columns) if column in key or is_attribute(column, view)
    )
    (count,) = view.fetch_row(
        f"SELECT count(*) FROM (SELECT 1 FROM (SELECT DISTINCT {used} FROM {view.relation}) "
        f"GROUP BY {key[0].sql} HAVING count(*) > 1)"
    )
    return int(count)
