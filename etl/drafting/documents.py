"""Documents, such as orders, whose lines are a fact's rows, and the amounts that belong to a whole one."""

from collections.abc import Sequence

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.currencies import currency_columns
from starlode.etl.drafting.document import Block
from starlode.etl.drafting.kinds import SUMMED, Kind
from starlode.etl.drafting.names import plain_name, plural, singular, subject
from starlode.etl.drafting.sketch import Fact, Measure, Sketch
from starlode.etl.drafting.table import Column, Table
from starlode.warehouse.quoting import identifier, identifiers


def is_document(table: Table, column: Column, date: Column | None) -> bool:
    """Whether it numbers events such as orders, rather than things that last."""
    about = subject(column.own_name)[-1:]
    if known.DOCUMENT.among(about):
        return True
    is_thing = known.LEVEL.among(about) or known.ARTICLE_CODE.among(column.terms)
    return date is not None and not is_thing and table.dependencies.holds(column.name, date.name, 0.9)


def document_count(document: Column) -> Measure:
    return Measure(plural(_document_noun(document)), f"count(distinct {document.sql})")


def document_amounts(table: Table, columns: Sequence[Column], document: Column) -> list[Column]:
    """The amounts that belong to a whole document, such as an order's freight, and repeat on its lines."""
    follows = table.dependencies.of(document.name)
    if all(table.follows(document, column) for column in table.columns.values()):
        return []  # the rows that share a number are duplicates, not lines

    def repeats(column: Column) -> bool:
        if column.kind not in SUMMED or not (dependency := follows.get(column.name)):
            return False
        named = known.SHIPPING.among(column.terms) or (
            known.DOCUMENT.among(column.terms) and known.TOTAL.among(column.terms)
        )
        on_little = column.kind is not Kind.QUANTITY and dependency.keys >= 2 and dependency.evidence >= 2
        return (dependency.keys >= 2 and dependency.holds(0.95)) or (
            dependency.is_exact and (named or on_little)
        )

    return [column for column in columns if repeats(column)]


def document_fact(sketch: Sketch, table: Table, lines: Fact, document: Column, amounts: list[Column]) -> Fact:
    """A fact with one row for each document, and the levels that are the same on all its lines."""

    def is_fixed(column: Column) -> bool:
        return table.follows(document, column) or table.dependencies.holds(document.name, column.name, 0.9)

    roles = [role for role in lines.roles if role.columns and all(map(is_fixed, role.columns))]
    columns = {name: table.columns[str(column)] for name, column in lines.attributes.items()}
    attributes = {name: column for name, column in columns.items() if is_fixed(column)}
    used = [*attributes.values(), *(column for role in roles for column in role.key_columns), *amounts]
    used = list(dict.fromkeys([*used, *currency_columns(table)]))
    window = f"partition by {identifiers(column.name for column in (document, *amounts))}"
    differing = [column for column in used if column not in amounts and not table.follows(document, column)]
    comments = [f"One row for each {document.name}."]
    if differing:
        window += f" order by {identifiers(column.name for column in differing)}"
        names = ", ".join(column.name for column in differing)
        comments.append(f"The lines of a few differ in {names}, and the least value is taken.")
    first = f"row_number() over ({window}) = 1"
    if document.values.filled < table.rows:
        first += f" or {document.sql} is null"
    wanted = f"{_document_noun(document)}_totals"
    source, selected = sketch.source_names.take(wanted), identifiers(column.name for column in used)
    select = f"select {selected} from {identifier(table.name)} qualify {first}"
    sketch.sql_sources.put(source, Block(sql=select), *comments)
    names = ", ".join(column.name for column in amounts)
    return Fact(
        sketch.names.take(wanted),
        source,
        roles=roles,
        attributes=Block(**{name: column.name for name, column in attributes.items()}),
        measures=[Measure(column.title, f"sum({column.sql})", columns=(column,)) for column in amounts],
        comments=[f"Every line of one {document.name} repeats its {names}, so this fact counts that once."],
    )


def _document_noun(document: Column) -> str:
    about = [term for term in subject(document.own_name) if term not in known.NAME]
    return plain_name(about) if about else singular(document.origin)
