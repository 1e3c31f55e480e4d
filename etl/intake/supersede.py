"""Rows whose place a later row with the same key has taken, and rows that a new model sees differently."""

from starlode.etl.conflicts import find_conflicts, sharing_a_key
from starlode.etl.discard import discarding
from starlode.etl.feed import find_column
from starlode.etl.intake.copy import Copy
from starlode.etl.intake.overlap import repeated_rows
from starlode.etl.intake.uses import facts_fed, implied_key, matches_by_key
from starlode.etl.lineage import LINEAGE
from starlode.etl.rows import distinct, empty, matching, with_ids
from starlode.etl.run import Run
from starlode.warehouse.errors import DataError
from starlode.warehouse.quoting import identifiers
from starlode.warehouse.text import counted


def supersede(run: Run, copy: Copy) -> None:
    """Under the source's own `key` any earlier row gives way; under an implied one, only a departed row."""
    source = copy.source
    found = [find_column(text, copy.columns) for text in run.model.sources[source].key]
    if not all(found):
        return  # reported with the model's other errors
    own_key = [column for column in found if column]
    key = own_key or implied_key(run, source, copy.columns)
    new, state = copy.added, run.sources[source]
    if (tuple(key), bool(own_key)) != (state.key, state.key_is_own):
        run.update_source(source, key=tuple(key), key_is_own=bool(own_key))
        copy.restore_superseded()
        new = copy.rows
    if not (key and new and (own_key or copy.departed)):
        return
    if not (contest := sharing_a_key(run, matching(copy.rows, distinct(new, key), key), key)):
        return
    in_one_file = {column: column for column in key} | {"_file": ""}
    if own_key and (conflicts := find_conflicts(run, source, contest, in_one_file, list(copy.columns))):
        message = f"One reading of {source} has different rows for {conflicts}"
        raise run.error(("sources", source, "key"), message, "Use a wider `key`.")
    order = f"PARTITION BY {identifiers(key)} ORDER BY _load DESC{', _id DESC' if own_key else ''}"
    earlier = f"FROM ({contest}) QUALIFY rank() OVER ({order}) > 1"
    copy.depart(earlier if own_key else with_ids(earlier, copy.departed or ""), "superseded")


def reconsider(run: Run, copy: Copy) -> None:
    """After a change to the model, apply to the stored rows what it would have made of them on arrival."""
    name, source, summary = copy.source, run.model.sources[copy.source], run.summaries[copy.source]
    if copy.departed and (kept := run.keep_any(with_ids(f"SELECT _id FROM ({copy.rows})", copy.departed))):
        if source.on_change == "replace":
            cost = f"{counted(run.count(kept), 'row')} that {name} had and no longer has"
            discarding(run, ("sources", name, "on_change"), [cost])
            summary.deleted += copy.depart(kept, "deleted")
        elif source.on_change is None and not matches_by_key(run, name, copy.columns):
            raise rows_lost(run, name, kept)
    newly_unkeyed = any(
        run.changed("model", "facts", fact, part)
        for fact in facts_fed(run, name)
        for part in ("key", "source")
    )
    if newly_unkeyed or any(run.changed("model", "sources", name, part) for part in ("key", "repeated_rows")):
        nothing = empty(copy.columns | LINEAGE)
        if skipped := repeated_rows(run, name, copy.rows, nothing, copy.columns):
            summary.deleted += copy.depart(skipped, "deleted")


def rows_lost(run: Run, source: str, ids: str) -> DataError:
    [(id, count)] = run.fetch(f"SELECT min(_id), count(*) FROM ({ids})")
    return run.error(
        ("sources", source),
        f"{source} no longer has {counted(count, 'row')} loaded before, such as {run.where(source, id)}.",
        "Say what that means, on the source: `on_change: replace` deletes such rows, and "
        "`on_change: append` keeps them and adds the new ones. With a `key`, rows are updated and the "
        "missing ones kept; where `sql` or a bridge reads the source, put the key on the source.",
    )
