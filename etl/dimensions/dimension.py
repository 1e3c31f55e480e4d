"""Bringing one dimension up to date with its source. A member is never removed and keeps its key."""

from starlode.etl.dimensions import versions
from starlode.etl.dimensions.carry_over import carry_over
from starlode.etl.dimensions.claims import Claims
from starlode.etl.dimensions.members import Members
from starlode.etl.feed import Feed
from starlode.etl.rows import distinct, equal, lacking, union
from starlode.etl.run import Run
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.star.star import INFERRED_COLUMN, DimensionTable


def update_dimension(run: Run, dimension: DimensionTable, feed: Feed, types: dict[str, str]) -> Members:
    """`types` has the type of each column, with a key's wide enough for every fact that refers to it."""
    members = Members(run, dimension, types)
    if not (feed.changed or feed.reread or run.options.as_of or _redefined(run, members)):
        carry_over(run, members, None)
        return members
    claims = Claims(run, dimension, feed, types)
    carry_over(run, members, claims.project(feed.rows))
    keys = None
    if not (feed.anew or _redefined(run, members) or (claims.counts_votes and feed.departed)):
        keys = _keys_in_doubt(run, members, claims, feed)
        if keys is None:
            versions.note_extract(run, members, claims, feed)
            return members
    if not dimension.business_key:
        members.infer(keys or claims.project(feed.rows))
    elif dimension.tracked:
        versions.update_versions(run, members, claims, feed, keys)
    else:
        _overwrite(run, members, claims.settle(claims.gather(keys), claims.key, claims.attributes))
    return members


def _redefined(run: Run, members: Members) -> bool:
    name, stored = members.dimension.name, run.stored(members.dimension.table)
    return (
        not stored
        or stored.columns != members.columns
        or run.changed("model", "dimensions", name)
        or run.changed("model", "time_zone")
    )


def _keys_in_doubt(run: Run, members: Members, claims: Claims, feed: Feed) -> str | None:
    """The keys whose values may have changed. A new row that agrees with its member changes nothing."""
    added, removed = (rows and claims.project(rows) for rows in (feed.added, feed.removed))
    if versions.is_backdated(run, members, claims):
        added = union(added, f"FROM ({feed.flagged(claims.project(feed.rows))}) WHERE _again")
    elif added and not claims.effective:
        settled = f"FROM ({members.rows})"
        if members.dimension.business_key:
            settled += f" WHERE NOT {INFERRED_COLUMN}{' AND is_current' if members.dimension.tracked else ''}"
        columns = members.dimension.columns
        added = lacking(run.engine.values(added, columns), settled, columns)
    rows = union(*(part and run.engine.values(part, claims.key) for part in (added, removed)))
    return run.keep_any(distinct(rows, claims.key)) if rows else None


def _overwrite(run: Run, members: Members, settled: str) -> None:
    """Type 1: the settled values replace the member's."""
    columns, key, surrogate = list(members.dimension.columns), members.key, members.surrogate
    fresh = members.new_keys(", ".join(f"a.{identifier(column)}" for column in key), f"b.{surrogate} IS NULL")
    changes = run.keep_any(
        f"SELECT coalesce(b.{surrogate}, {fresh}) AS {surrogate}, a.*, FALSE AS {INFERRED_COLUMN} "
        f"FROM (SELECT {identifiers(columns)} FROM ({settled})) AS a "
        f"LEFT JOIN ({members.rows}) AS b ON {equal(key)} "
        f"WHERE b.{surrogate} IS NULL OR b.{INFERRED_COLUMN} OR NOT ({equal(columns)})"
    )
    if changes:
        [(members.summary.added, members.summary.updated)] = run.fetch(
            f"SELECT count(*) FILTER ({surrogate} > {members.last_key}), "
            f"count(*) FILTER ({surrogate} <= {members.last_key}) FROM ({changes})"
        )
        members.put(changes, replacing=[members.dimension.key_column])
