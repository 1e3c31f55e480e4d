"""The condition on which a row finds its member."""

from collections.abc import Mapping

from starlode.etl.dimensions.members import Members
from starlode.warehouse.quoting import qualified


def finds_member(members: Members, key: Mapping[str, str], alias: str, at: str) -> str:
    """`key` has the row's value for each key column, and `at` its time, which picks the version."""
    parts = [f"{sql} IS NOT DISTINCT FROM {qualified(alias, column)}" for column, sql in key.items()]
    if members.dimension.tracked:
        parts += [f"{at} >= {alias}.valid_from", f"{at} < coalesce({alias}.valid_to, 'infinity')"]
    return " AND ".join(parts)
