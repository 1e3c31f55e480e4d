"""The members of one level as a dimension of their own, for a fact at that grain."""

from collections.abc import Sequence

from starlode.etl.conflicts import shown
from starlode.etl.dimensions.carry_over import carry_over
from starlode.etl.dimensions.members import Members
from starlode.etl.rows import as_texts, distinct, equal, lacking, matching
from starlode.etl.run import Run
from starlode.warehouse.model.model import Place
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.star.star import DimensionTable


def update_shrunken(run: Run, dimension: DimensionTable, whole: Members) -> Members:
    members = Members(run, dimension, {column: whole.columns[column] for column in dimension.columns})
    if not run.changed("star", "dimensions", whole.dimension.name):
        carry_over(run, members, None)
    if whole.altered or members.is_new:
        members.infer(whole.rows)
    return members


def by_name(run: Run, members: Members, whole: Members, names: str, key: Sequence[str], place: Place) -> str:
    """The member that each of `names` means, which has the last columns of its path: `key`.

    A name that no member has gets one without ancestors. A path that the whole dimension has now comes
    before one that only earlier versions have, and that before one that it no longer has.
    """
    path, names = members.key, run.engine.values(names, key)
    members.infer(f"FROM ({members.rows}) WHERE FALSE UNION ALL BY NAME {lacking(names, members.rows, key)}")
    current = "is_current" if whole.dimension.tracked else "TRUE"
    standing = f"SELECT {identifiers(path)}, bool_or({current}) AS _current FROM ({whole.rows}) GROUP BY ALL"
    named_members = matching(members.rows, distinct(names, key), key)
    name = ", ".join(f"a.{identifier(column)}" for column in key)
    meant = run.keep(
        f"SELECT a.*, b._current FROM ({named_members}) AS a LEFT JOIN ({standing}) AS b ON {equal(path)} "
        f"QUALIFY rank() OVER (PARTITION BY {name} ORDER BY b._current DESC NULLS LAST, "
        f"CASE WHEN b._current IS NULL THEN a.{members.surrogate} END DESC) = 1"
    )
    if twins := run.fetch(
        f"SELECT {as_texts(path)} FROM ({meant}) "
        f"QUALIFY count(*) OVER (PARTITION BY {identifiers(key)}) > 1 "
        f"ORDER BY {identifiers([*key, *path])} LIMIT 2"
    ):
        one, other = (" > ".join(map(shown, twin)) for twin in twins)
        raise run.error(
            place,
            f"{shown(twins[0][-1])} could be {one} or {other}.",
            f"Name the member by its whole path: give the role's `key` a column each for {', '.join(path)}.",
        )
    return meant
