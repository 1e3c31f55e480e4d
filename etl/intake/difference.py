"""What a file or table has gained and lost since it was last read. Identical rows are counted, not merged."""

from collections.abc import Iterable

from starlode.etl.rows import equal, union
from starlode.etl.run import Run
from starlode.warehouse.quoting import identifiers


def difference(run: Run, now: str, held: str, columns: Iterable[str]) -> tuple[str | None, str | None]:
    """The ids of the rows only in `now`, and of those only in `held`. Both have a column `_series`."""
    columns = ["_series", *columns]
    names = identifiers(columns)
    both = f"SELECT {names}, _id, 1 AS _side FROM ({now}) UNION ALL SELECT {names}, _id, -1 FROM ({held})"
    uneven = run.keep_any(
        f"SELECT {names}, sum(_side) AS _surplus, count(*) AS _rows, min(_id) AS _id FROM ({both}) "
        f"GROUP BY {names} HAVING sum(_side) <> 0"
    )
    if not uneven:
        return None, None
    ids = f"SELECT _id, sign(_surplus) AS _side FROM ({uneven}) WHERE _rows = 1"
    if repeated := run.keep_any(f"FROM ({uneven}) WHERE _rows > 1"):
        surplus = (
            f"SELECT a._id, a._side FROM ({both}) AS a JOIN ({repeated}) AS b "
            f"ON {equal(columns)} AND a._side = sign(b._surplus) "
            "QUALIFY row_number() OVER (PARTITION BY b._id ORDER BY a._id DESC) <= abs(b._surplus)"
        )
        ids = run.keep(union(ids, surplus))
    gained, lost = (run.keep_any(f"SELECT _id FROM ({ids}) WHERE _side = {side}") for side in (1, -1))
    return gained, lost
