"""Grouping by some of a table's keys, in each of the ways that its cells need."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from starlode.cube.bound import Grouping
from starlode.cube.levels import Key
from starlode.cube.plan import Cells
from starlode.cube.rendering.statement import MASK, aliased, clause
from starlode.warehouse.quoting import identifier


@dataclass(frozen=True)
class Groups:
    columns: list[str]  # for the SELECT, under the keys' names
    mask: str  # these keys' bits of the mask
    clause: str


def group(cells: Cells, keys: Mapping[Key, str], always: Sequence[str] = ()) -> Groups:
    """Group by `keys`, given as SQL, in each way that `cells` does, and by `always` in all of them."""
    sets = list(dict.fromkeys(tuple(key for key in keys if key in grouping) for grouping in cells.groupings))
    used = {key for keys_kept in sets for key in keys_kept}
    bits = {key: 1 << cells.keys.index(key) for key in keys}
    varying = [key for key in keys if key in used and not all(key in kept for kept in sets)]
    terms = [f"grouping({keys[key]})" + (f" * {bits[key]}" if bits[key] > 1 else "") for key in varying]
    constant = sum(bit for key, bit in bits.items() if key not in used)
    lists = [", ".join([*always, *(keys[key] for key in kept)]) for kept in sets]
    return Groups(
        columns=[aliased(sql if key in used else "NULL", column(key)) for key, sql in keys.items()],
        mask=" + ".join([*terms, *([str(constant)] if constant or not terms else [])]),
        clause=clause("GROUP BY", lists)
        if len(sets) == 1
        else f"GROUP BY GROUPING SETS ({', '.join(f'({names})' for names in lists)})",
    )


def column(key: Key) -> str:
    """The name that a key has in every step of a statement."""
    return identifier(key.name)


def in_cells(key: Key) -> str:
    return f"cells.{column(key)}"


def columns_of(cells: Cells, grouping: Grouping) -> list[str]:
    return [column(key) for key in cells.keys if key in grouping]


def is_one_of(masks: Iterable[int], mask: str = MASK) -> str:
    listed = [str(number) for number in dict.fromkeys(masks)]
    return f"{mask} = {listed[0]}" if len(listed) == 1 else f"{mask} IN ({', '.join(listed)})"
