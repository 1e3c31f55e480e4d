"""Parent-child hierarchies: each member paired with all above it."""

from starlode.etl.conflicts import shown
from starlode.etl.dimensions.members import Members
from starlode.etl.run import Run
from starlode.etl.values import as_key, common_type
from starlode.warehouse.errors import DataError
from starlode.warehouse.quoting import identifier
from starlode.warehouse.star.star import ANCESTOR_COLUMN, UNKNOWN_KEY

MAX_DEPTH = 200
_MEMBERS_SHOWN = 8


def save_tree(run: Run, members: Members) -> None:
    """A member whose parent is empty, itself or not a member is a root."""
    dimension = members.dimension
    stored = run.stored(dimension.tree_table)
    if stored and not members.altered and not run.changed("star", "dimensions", dimension.name):
        run.tables[dimension.tree_table] = stored
        return
    columns = (members.key[0], dimension.parent or "")
    kind = common_type(members.columns[column] for column in columns)
    name, parent_name = (as_key(identifier(column), members.columns[column], kind) for column in columns)
    versions = (
        f"SELECT {members.surrogate} AS version, {name} AS name, {parent_name} AS parent_name, "
        f"{'is_current' if dimension.tracked else 'TRUE'} AS is_current FROM ({members.rows})"
    )
    edges = run.keep(
        f"WITH versions AS ({versions}), current AS (FROM versions WHERE is_current) "
        "SELECT a.version, a.name, a.is_current, own.version AS member, above.version AS parent "
        "FROM versions AS a JOIN current AS own USING (name) "
        "LEFT JOIN current AS above ON above.name = a.parent_name AND above.name <> a.name"
    )
    # Descending from the roots cannot loop: a member of a cycle is never reached.
    paths = run.keep(
        f"WITH RECURSIVE current AS (FROM ({edges}) WHERE is_current), paths AS ("
        "SELECT member, [member] AS path FROM current WHERE parent IS NULL UNION ALL "
        "SELECT current.member, list_append(path, current.member) FROM current "
        f"JOIN paths ON current.parent = paths.member WHERE len(path) < {MAX_DEPTH}) FROM paths"
    )
    if unreached := run.fetch(
        f"SELECT member, parent, CAST(name AS VARCHAR) FROM ({edges}) AS a ANTI JOIN ({paths}) AS b "
        "USING (member) WHERE is_current ORDER BY member"
    ):
        raise _not_a_tree(run, dimension.name, {member: (parent, name) for member, parent, name in unreached})
    run.replace(
        dimension.tree_table,
        f"SELECT unnest(list_append(path, a.member)) AS {ANCESTOR_COLUMN}, version AS {members.surrogate} "
        f"FROM ({edges}) AS a LEFT JOIN ({paths}) AS b ON a.parent = b.member "
        f"UNION SELECT {UNKNOWN_KEY}, {UNKNOWN_KEY} ORDER BY ALL",
    )


def _not_a_tree(run: Run, dimension: str, unreached: dict[int, tuple[int, str]]) -> DataError:
    place = ("dimensions", dimension, "parent")
    member, walked = next(iter(unreached)), dict[int, str]()
    while member in unreached and member not in walked:
        parent, walked[member] = unreached[member]
        member = parent
    if member not in walked:
        return run.error(place, f"The tree of {dimension} is more than {MAX_DEPTH} levels deep.")
    cycle = [shown(name) for name in list(walked.values())[list(walked).index(member) :]]
    names = [*cycle[:_MEMBERS_SHOWN], *(["…"] if len(cycle) > _MEMBERS_SHOWN else []), cycle[0]]
    return run.error(
        place,
        f"The parents in {dimension} form a cycle: {' → '.join(names)}.",
        "Correct the parent of one of these members in the source.",
    )
