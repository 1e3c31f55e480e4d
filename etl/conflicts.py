"""Finding keys that have different values, and showing them."""

from collections.abc import Iterable, Mapping, Sequence

from starlode.etl.rows import as_texts, equal, matching
from starlode.etl.run import Run
from starlode.warehouse.quoting import identifiers
from starlode.warehouse.text import counted

_EXAMPLES = 3
_VALUE_LENGTH = 60


def is_ascending(run: Run, rows: str, key: Sequence[str]) -> bool:
    """Whether each row's key is greater than the one before it, as in most exports of a table.

    That shows the keys to be unique at a thirtieth of the cost of grouping them. Remote rows have no order.
    """
    if run.engine.is_remote(rows):
        return False
    value = f"({identifiers(key)})"
    steps = f"SELECT {value} > lag({value}) OVER () AS _rises FROM ({rows})"
    # The first row has none before it.
    return not run.fetch(f"FROM ({steps}) WHERE _rises IS NOT TRUE LIMIT 1 OFFSET 1")


def sharing_a_key(run: Run, rows: str, key: Sequence[str]) -> str | None:
    """Those of `rows` whose key occurs more than once."""
    names = identifiers(key)
    repeated = run.keep_any(f"SELECT {names} FROM ({rows}) GROUP BY {names} HAVING count(*) > 1")
    return repeated and run.keep(matching(rows, repeated, key))


def of_latest_load(run: Run, rows: str, key: Iterable[str], first_by: str = "") -> str:
    """Each key's rows of the last load that brought any, after ranking by `first_by`. `rows` are flagged.

    A row that this load read again counts as of this load, if the load also brought a new one.
    """
    key_rows, now = f"PARTITION BY {identifiers(key)}", run.draft.id
    seen = f"CASE WHEN _again AND max(_load) OVER ({key_rows}) = {now} THEN {now} ELSE _load END"
    return (
        f"FROM (SELECT *, {seen} AS _seen FROM ({rows})) "
        f"QUALIFY rank() OVER ({key_rows} ORDER BY {first_by}_seen DESC) = 1"
    )


def find_conflicts(
    run: Run, source: str, rows: str, key: Mapping[str, str], columns: Sequence[str]
) -> str | None:
    """The keys under which `rows` differ in `columns`, as a count with examples; None if there are none.

    `key` gives each key column the name by which the user knows it, or none.
    """
    if not columns:
        return None
    names = identifiers(key)
    variants = (
        f"SELECT {identifiers(dict.fromkeys([*key, *columns]))}, min(_id) AS _id FROM ({rows}) GROUP BY ALL"
    )
    table, conflicts = run.temporary(
        f"SELECT {names}, min(_id) AS _id, max(_id) AS _other FROM ({variants}) "
        f"GROUP BY {names} HAVING count(*) > 1"
    )
    if not conflicts:
        return None
    first = f"FROM {table} ORDER BY _id LIMIT {_EXAMPLES}"
    examples = run.engine.local(
        f"SELECT a.*, b._id AS _first FROM ({variants}) AS a JOIN ({first}) AS b "
        f"ON {equal(key)} AND a._id IN (b._id, b._other)"
    )
    found = run.fetch(f"SELECT _id, {as_texts([*key, *columns])} FROM ({examples}) ORDER BY _first, _id")
    lines = []
    for (one_id, *one), (other_id, *other) in zip(found[::2], found[1::2], strict=True):
        parts = zip(key.values(), one, strict=False)
        member = ", ".join(f"{name} {shown(value)}" for name, value in parts if name)
        pairs = list(zip(columns, one[len(key) :], other[len(key) :], strict=True))
        column, left, right = next((pair for pair in pairs if pair[1] != pair[2]), pairs[0])
        lines.append(
            f"\n    {member}: {column} is {shown(left)} in {run.where(source, one_id)}"
            f" but {shown(right)} in {run.where(source, other_id)}"
        )
    return f"{counted(conflicts, 'key')}{', such as' if conflicts > _EXAMPLES else ''}:{''.join(lines)}"


def shown(value: str | None) -> str:
    if value is None:
        return "empty"
    return repr(value if len(value) <= _VALUE_LENGTH else value[:_VALUE_LENGTH] + "…")
