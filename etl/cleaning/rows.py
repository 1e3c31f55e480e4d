"""Steps that add or remove rows: unpivoting, filters, duplicates and samples."""

from decimal import Decimal

from starlode.etl.cleaning.pipeline import Pipeline
from starlode.etl.values import is_number
from starlode.warehouse.model.cleaning import Duplicates, Sample, Unpivot
from starlode.warehouse.quoting import identifier, identifiers, literal

DUPLICATE_FLAG = "is_duplicate"


def unpivot(rows: Pipeline, rule: Unpivot) -> None:
    kept = rows.columns(rule.keep, "unpivot", "keep")
    turned = rows.columns(rule.columns, "unpivot", "columns") or [c for c in rows.types if c not in kept]
    if not turned:
        raise rows.error(("unpivot", "keep"), "`keep` names every column, so none is left to turn.")
    values = _of_one_type(rows, turned)
    rows.multiply("unpivot", len(turned))
    rows.select(
        f"* EXCLUDE ({identifiers(turned)}), unnest({literal(turned)}) AS _name, unnest({values}) AS _value"
    )
    for key, hidden, name in (("name", "_name", rule.name), ("value", "_value", rule.value)):
        rows.select(f"* RENAME ({hidden} AS {identifier(rows.new_column(name, 'unpivot', key))})")
    if not rule.keep_empty:
        rows.remove("empty cells", rule.value, f"{identifier(rule.value)} IS NULL")


def _of_one_type(rows: Pipeline, columns: list[str]) -> str:
    """The columns as a list. One without values, such as a month to come, has no say in its type."""
    kinds = {
        column: "a number" if is_number(rows.types[column]) else rows.types[column] for column in columns
    }
    if len(set(kinds.values())) > 1:
        counts = ", ".join(f"count({identifier(column)})" for column in columns)
        [filled] = rows.fetch(f"SELECT {counts} FROM ({rows.sql})")
        numbers = {column: kind for column, kind in kinds.items() if kind == "a number"}
        kinds = numbers | {
            column: kinds[column] for column, count in zip(columns, filled, strict=True) if count
        }
    examples = {kind: column for column, kind in kinds.items()}
    if len(examples) > 1:
        found = " and ".join(f"{column} is {kind}" for kind, column in examples.items())
        hint = "Leave one out, or list the marker that makes it text under the source's `nulls`."
        raise rows.error(("unpivot",), f"The columns to turn must be of one type, but {found}.", hint)
    return f"[{', '.join(identifier(column) if column in kinds else 'NULL' for column in columns)}]"


def where(rows: Pipeline, condition: str) -> None:
    with rows.at("where"):
        if column := rows.find(condition):
            sql = identifier(column)
        else:
            from starlode.warehouse.expressions import DIALECT, parse_expression

            sql = parse_expression(condition).sql(DIALECT)
        rows.describe(f"SELECT 1 FROM ({rows.sql}) WHERE {sql}")
        rows.remove("where", None, f"({sql}) IS NOT TRUE")


def duplicates(rows: Pipeline, rule: Duplicates, earlier: str | None) -> None:
    """The first of equal rows stays, and a row of an `earlier` load comes before any of this one."""
    columns = rows.columns(rule.by, "duplicates", "by") or list(rows.types)
    # Ranked, not numbered: the rows unpivoted from one row of the source do not repeat each other.
    repeats = f"rank() OVER (PARTITION BY {identifiers(columns)} ORDER BY _file, _row) > 1"
    if earlier:
        aliases = {f"_earlier_{n}": identifier(column) for n, column in enumerate(columns)}
        seen = f"SELECT {', '.join(f'{name} AS {alias}' for alias, name in aliases.items())} FROM ({earlier})"
        same = " AND ".join(f"{alias} IS NOT DISTINCT FROM {name}" for alias, name in aliases.items())
        repeats = f"({repeats} OR EXISTS (FROM ({seen}) WHERE {same}))"
    if rule.action == "flag":
        rows.flag("duplicates", None, rows.new_column(DUPLICATE_FLAG, "duplicates"), repeats)
        rows.hold()
    else:
        rows.remove("duplicates", None, repeats, is_costly=True)


def sample(rows: Pipeline, rule: Sample) -> None:
    """A row's fate follows from the seed and the row alone, so it is the same in whichever load it comes.

    MD5 is used because DuckDB's own hash may change between its versions.
    """
    columns = rows.columns(rule.by, "sample", "by")
    if not columns:
        # The columns are recorded, so that one which appears later does not redraw the sample.
        [recorded] = rows.fit("sample", None, lambda: [sorted(rows.types)])
        columns = [column for name in recorded if (column := rows.find(name or ""))]
    parts = [str(rule.seed), *([] if rule.by else ["_row"])]
    parts += [
        f"{identifier(c)}::DOUBLE" if rows.types[c].startswith("DECIMAL") else identifier(c) for c in columns
    ]
    share = Decimal(rule.share.rstrip("% ")) / (100 if rule.share.endswith("%") else 1)
    drawn = f"md5_number_lower(concat_ws('|', {', '.join(parts)}))"
    rows.remove("sample", None, f"{drawn} >= {int(share * 2**64)}", is_costly=not rule.by)
