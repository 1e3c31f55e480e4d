"""Changes to the model that would discard what only the warehouse holds."""

from collections.abc import Iterator

from starlode.etl.dimensions.carry_over import earlier_key
from starlode.etl.lineage import copy_table
from starlode.etl.run import Run
from starlode.warehouse.model.model import Place
from starlode.warehouse.text import counted


def guard_model_changes(run: Run) -> None:
    if run.parent and run.changed("model"):
        discarding(run, (), [*_lost_sources(run), *_lost_history(run)])


def discarding(run: Run, place: Place, costs: list[str]) -> None:
    """Stop, unless the load was told to accept the loss of each of `costs`."""
    if costs and not run.options.discard:
        lines = "".join(f"\n    {cost}" for cost in costs)
        raise run.error(
            place,
            f"This change to the model would discard:{lines}",
            "Undo the change, or accept the loss with `starlode load --discard`.",
        )
    run.notes += [f"Discarded {cost}." for cost in costs]


def _lost_sources(run: Run) -> Iterator[str]:
    assert run.parent
    for name, old in run.parent.model.sources.items():
        now = run.model.sources.get(name)
        is_dropped = old.kind != "sql" and (now is None or now.kind == "sql")
        if is_dropped and (rows := run.parent.tables[copy_table(name)].rows):
            yield f"the stored copy of the source {name} ({counted(rows, 'row')})"


def _lost_history(run: Run) -> Iterator[str]:

    assert run.parent
    for name, old in run.parent.star.dimensions.items():
        now = run.star.dimensions.get(name)
        same_members = now and not now.is_calendar and earlier_key(run, now)
        tracked = {now.columns[column] for column in now.tracked} if now and same_members else set()
        renamed = set(now.tracked) if now and same_members else set()
        if untracked := [c for c in old.tracked if old.columns[c] not in tracked and c not in renamed]:
            rows = run.draft.select(run.parent.tables[old.table])
            if versions := run.count(f"FROM ({rows}) WHERE NOT is_current"):
                size = counted(versions, "earlier version")
                yield f"the history of {', '.join(untracked)} in {name} ({size})"
