"""A source's feed after its `clean` section."""

import msgspec

from starlode.etl.cleaning.clean import Cleaned, clean
from starlode.etl.cleaning.fitted import Fitted
from starlode.etl.feed import Feed
from starlode.etl.lineage import CELLS, own_columns, row_id
from starlode.etl.rejects import Rejects
from starlode.etl.rows import without_ids
from starlode.etl.run import Run
from starlode.etl.state import as_stored
from starlode.warehouse.quoting import identifier, literal


def cleaned_feed(run: Run, name: str, feed: Feed, rejects: Rejects) -> Feed:
    cleaning = run.model.sources[name].clean
    assert cleaning
    fitted = msgspec.json.decode(run.sources[name].fitted, type=Fitted | None)

    def apply(rows: str, earlier: str | None = None, *, count: bool = False) -> Cleaned:
        return clean(
            run.connection, run.model_file, name, rows, fitted, earlier, count=count, engine=run.engine
        )

    def with_ids(cleaned: Cleaned) -> str:
        """The rows unpivoted from one row are told apart by the place of their column."""
        if not cleaning.unpivot:
            return cleaned.sql
        place = f"list_position({literal(list(feed.columns))}, {identifier(cleaning.unpivot.name)})"
        return f"SELECT * REPLACE (_id + coalesce({place}, 0) AS _id) FROM ({cleaned.sql})"

    if cleaning.unpivot and len(feed.columns) >= CELLS:
        raise run.error(
            ("sources", name, "clean", "unpivot"), f"At most {CELLS - 1:,} columns can be unpivoted."
        )
    # Which of equal rows is the duplicate depends on all the others, and a new column adds to every row.
    anew = feed.anew or bool(cleaning.duplicates and feed.removed)
    anew |= bool(cleaning.unpivot and run.changed_columns(name, feed.columns))
    if anew:
        rejects.forget(name, "cleaning")
    added = None
    if offered := feed.rows if anew else feed.added:
        cleaned = apply(offered, None if anew else without_ids(feed.rows, offered), count=True)
        fitted, added = cleaned.fitted, with_ids(cleaned)
        run.update_source(name, fitted=as_stored(fitted))
        _report(run, name, cleaned, offered, rejects)
    rows = added if anew and added else with_ids(apply(feed.rows))
    removed = feed.removed and with_ids(apply(feed.removed))
    columns = own_columns(run.columns(rows))
    departed = feed.departed
    if departed and cleaning.unpivot:
        departed = f"SELECT _id + unnest(range({len(feed.columns) + 1})) AS _id FROM ({departed})"
    steps = (*feed.steps, lambda other: with_ids(apply(other)))
    return Feed(columns, rows, added, removed, feed.reread, departed, anew, steps)


def _report(run: Run, name: str, cleaned: Cleaned, offered: str, rejects: Rejects) -> None:
    summary, count = run.summaries[name], run.count(offered)
    summary.notes += map(str, cleaned.steps)
    rejected = 0
    if cleaned.rejected:
        ids = f"SELECT *, {row_id('_file', '_row')} AS _id FROM ({cleaned.rejected})"
        rejected = rejects.add(name, "cleaning", ids, max(count, summary.read))
    summary.judged(count)
    summary.unpivoted += cleaned.added
    summary.filtered += cleaned.filtered
    summary.loaded += cleaned.added - cleaned.filtered - rejected
