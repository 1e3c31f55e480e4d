"""`--save`: a miner's result as a table and, where it sorts a dimension's members, as a level too."""

from starlode.api.sql import save
from starlode.cube.cube import Cube
from starlode.cube.saved_levels import is_taken
from starlode.mining.analysis import Analysis
from starlode.warehouse.errors import UsageError
from starlode.warehouse.results.result import Result
from starlode.warehouse.store.store import Store
from starlode.warehouse.text import counted


def keep(store: Store, cube: Cube, name: str, result: Result, description: str) -> str:
    """Returns a note that says what was saved."""
    rows, level = (result.kept(), result.level) if isinstance(result, Analysis) else (result, None)
    if level and is_taken(cube.snapshot.manifest, name):
        raise UsageError(f"The model has a level or measure called {name}.", hint="Choose another name.")
    count = save(store, cube.snapshot, name, rows, description, level)
    note = f"Saved {counted(count, 'row')} as the table {name}"
    if level is None:
        return note + "."
    role = next(role for role, dimension in cube.catalog.roles.items() if dimension.name == level.dimension)
    return f"{note}, and as the level {role}.{name}."
