"""Plain SQL over the star, and the results that are kept beside it."""

import re
from functools import lru_cache

from starlode.cube.sql.database import CubeDatabase
from starlode.warehouse.connection import reading
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.files import temporary_file
from starlode.warehouse.quoting import file_pattern, identifier, literal
from starlode.warehouse.results.flat import write_parquet
from starlode.warehouse.results.result import Result
from starlode.warehouse.sql.database import Database
from starlode.warehouse.sql.views import distinct_names, star_names
from starlode.warehouse.store.manifest import Saved, SavedLevel, Table
from starlode.warehouse.store.snapshot import Snapshot
from starlode.warehouse.store.store import Store

_SAVE_WAIT_SECONDS = 3600  # a result may have taken long to compute, so it waits for a running load


@lru_cache(maxsize=4)
def database(snapshot: Snapshot) -> Database:
    return CubeDatabase(snapshot)


def check_table_name(snapshot: Snapshot, name: str) -> None:
    """Raise unless a result may be saved as `name`."""
    if not re.fullmatch(r"[^\W\d_]\w{0,62}", name):
        hint = "Use up to 63 letters, digits and underscores, starting with a letter."
        raise UsageError(f"{name!r} cannot be the name of a table.", hint=hint)
    if name.casefold() in star_names(snapshot.manifest):
        raise UsageError(f"The star has a table named {name}.", hint="Choose another name.")


def save(
    store: Store,
    origin: Snapshot,
    name: str,
    result: Result,
    description: str,
    level: SavedLevel | None = None,
) -> int:
    """Keep `result`, which was computed from `origin`, in the place of any saved one of that name."""
    check_table_name(origin, name)
    with temporary_file() as rows:
        with reading():
            write_parquet(result, rows)  # before the lock is taken, so that no load waits for the query
        names = distinct_names(f"column{name}" if name.startswith("_") else name for name in result.columns)
        columns = ", ".join(f"#{number} AS {identifier(column)}" for number, column in enumerate(names, 1))
        select = (
            f"SELECT {columns} FROM read_parquet({literal(file_pattern(rows))}, hive_partitioning = false)"
        )
        with store.begin(wait=_SAVE_WAIT_SECONDS) as draft:
            parent = draft.parent or origin
            check_table_name(parent, name)
            table = Table(columns=draft.columns(select), files=(draft.write("saved", select),))
            saved = _without(parent, name) | {
                name: Saved(table=table, snapshot=origin.loaded_in, level=level)
            }
            detail = f"saved {name}: {description}" if description else f"saved {name}"
            draft.commit(parent.again("save", detail, saved))
    return table.rows


def drop(store: Store, name: str) -> None:
    with store.begin(wait=_SAVE_WAIT_SECONDS, repairing=True) as draft:
        names = draft.parent.manifest.saved if draft.parent else {}
        if draft.parent is None or len(saved := _without(draft.parent, name)) == len(names):
            raise UsageError(f"There is no saved result named {name!r}.", hint=suggest(name, names))
        draft.commit(draft.parent.again("drop", f"dropped {name}", saved))


def _without(snapshot: Snapshot, name: str) -> dict[str, Saved]:
    return {key: saved for key, saved in snapshot.manifest.saved.items() if key.casefold() != name.casefold()}
