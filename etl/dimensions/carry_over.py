"""The members of the previous load, in the shape that the model now gives the dimension."""

from starlode.etl.dimensions.members import Members
from starlode.etl.rows import named, with_ids
from starlode.etl.run import Run
from starlode.etl.values import EARLIEST, as_key
from starlode.warehouse.quoting import identifier
from starlode.warehouse.star.star import CURRENT, INFERRED_COLUMN, UNKNOWN_KEY, DimensionTable


def earlier_key(run: Run, dimension: DimensionTable) -> dict[str, str] | None:
    """Each key column's name in the stored table; None unless that identifies members in the same way."""
    old = run.parent.star.dimensions.get(dimension.name) if run.parent else None
    if old is None or old.is_calendar or old.shrinks != dimension.shrinks:
        return None
    if bool(old.business_key) != bool(dimension.business_key):
        return None
    if dimension.business_key:
        assert run.parent
        keys = (model.dimensions[dimension.name].key for model in (run.parent.model, run.model))
        was, now = ([text.strip().casefold() for text in key] for key in keys)
        return dict(zip(dimension.business_key, old.business_key, strict=True)) if was == now else None
    return {column: column for column in dimension.columns} if old.columns == dimension.columns else None


def carry_over(run: Run, members: Members, source_rows: str | None) -> None:
    """An attribute that is new, or defined anew, is read from the source row that began each version."""
    dimension, stored = members.dimension, run.stored(members.dimension.table)
    key = earlier_key(run, dimension)
    if not (key and stored and run.parent):
        return
    old = run.parent.star.dimensions[dimension.name]
    rows = f"FROM ({run.draft.select(stored)}) WHERE {members.surrogate} <> {UNKNOWN_KEY}"
    if stored.columns == members.columns and old.columns == dimension.columns:
        members.carry_over(rows, reshaped=list(stored.columns) != list(members.columns))
        return
    values = {dimension.key_column: f"a.{members.surrogate}"}
    by_definition = {text: column for column, text in old.columns.items()}
    traceable = bool(source_rows and old.tracked and dimension.tracked)
    for column, text in dimension.columns.items():
        kind = members.columns[column]
        if column in key:
            values[column] = as_key(f"a.{identifier(key[column])}", stored.columns[key[column]], kind)
        elif text in by_definition:
            values[column] = f"TRY_CAST(a.{identifier(by_definition[text])} AS {kind})"
        else:
            values[column] = f"b.{identifier(column)}" if traceable else f"CAST(NULL AS {kind})"
    if dimension.business_key:
        values[INFERRED_COLUMN] = f"a.{INFERRED_COLUMN}"
    if dimension.tracked:
        # A member that had no history has always been as it is, unless a change log knows better.
        history = run.model.dimensions[dimension.name].history
        origin = "NULL" if history and history.effective else f"CASE WHEN NOT a.{INFERRED_COLUMN} THEN -1 END"
        first = {"valid_from": EARLIEST, "valid_to": "CAST(NULL AS TIMESTAMP)", "is_current": "TRUE"}
        first |= {"_since": EARLIEST, "_id": f"CAST({origin} AS BIGINT)"}
        values |= {column: f"a.{column}" for column in first} if old.tracked else first
    elif old.tracked:
        rows += " AND is_current"
    origins = ""
    if source_rows and traceable:
        began = with_ids(source_rows, f"SELECT _id FROM ({rows})")
        origins = f" LEFT JOIN ({run.engine.local(began)}) AS b USING (_id)"
    rows = f"SELECT {named(values)} FROM ({rows}) AS a{origins}"
    if dimension.tracked:
        member = f"PARTITION BY {', '.join(map(identifier, key))} ORDER BY valid_from DESC"
        current = {CURRENT + c: f"first_value({identifier(c)}) OVER ({member})" for c in dimension.tracked}
        rows = f"SELECT *, {named(current)} FROM ({rows})"
    members.carry_over(run.keep(rows), reshaped=True)
    members.is_new = bool(old.tracked and not dimension.tracked)
