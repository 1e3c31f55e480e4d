"""Which of a fact's files a plan can do without, by the dates that the manifest records for each."""

from starlode.cube import periods
from starlode.cube.catalog import Catalog
from starlode.cube.plan import Branch, Plan
from starlode.warehouse.store.manifest import DataFile


def needed_files(plan: Plan, catalog: Catalog) -> dict[str, list[DataFile]]:
    """For each fact of which some files are not needed, the others.

    DuckDB skips row groups by itself, but only after opening every file.
    """
    readers: dict[str, list[Branch]] = {}
    for branch in plan.branches():
        if branch.source.columns is None:
            readers.setdefault(branch.source.table, []).append(branch)
    found = {}
    # With `show_empty`, the members of a fact's own levels come from all its rows.
    for table, branches in () if plan.query.show_empty else readers.items():
        files = catalog.tables[table].files
        needed = [file for file in files if any(_may_read(branch, file, catalog) for branch in branches)]
        if len(needed) < len(files):
            found[table] = needed
    return found


def _may_read(branch: Branch, file: DataFile, catalog: Catalog) -> bool:
    """A time function or a balance reads dates that no condition names."""
    for condition in () if branch.periods else branch.conditions:
        if condition.spans:
            known = file.ranges.get(catalog.links[branch.fact][condition.keys[0].owner].column)
            spans = ((periods.key_of(first), periods.key_of(last)) for first, last in condition.spans)
            if known is None or not any(first <= known[1] and known[0] <= last for first, last in spans):
                return False
    return True
