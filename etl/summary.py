"""What one load did, for people and for logs."""

from collections.abc import Iterable, Iterator

import msgspec

from starlode.warehouse.text import counted, printable


class SourceSummary(msgspec.Struct, kw_only=True):
    """The rows of one source: read + unpivoted = loaded + unchanged + rejected + filtered."""

    name: str
    files: int = 0
    read: int = 0
    unpivoted: int = 0  # gained by turning columns into rows
    loaded: int = 0
    unchanged: int = 0  # held already
    rejected: int = 0
    filtered: int = 0
    deleted: int = 0  # rows of earlier loads
    notes: list[str] = []

    def judged(self, rows: int) -> None:
        """So many rows go through a step. Any beyond those just loaded were read back from the copy."""
        again = max(rows - self.loaded, 0)
        unchanged = min(again, self.unchanged)
        self.read += again - unchanged
        self.unchanged -= unchanged
        self.loaded += again

    def __str__(self) -> str:
        if not (self.read or self.files or self.deleted):
            return "nothing new"
        read = f"{counted(self.read, 'row')} read"
        read += f" from {counted(self.files, 'file')}" if self.files else ""
        read += f" + {self.unpivoted:,} by unpivot" if self.unpivoted else ""
        others = _counts(unchanged=self.unchanged, rejected=self.rejected, filtered_out=self.filtered)
        deleted = f"; {counted(self.deleted, 'earlier row')} deleted" if self.deleted else ""
        return f"{read} = {' + '.join([f'{self.loaded:,} loaded', *others])}{deleted}"


class TableSummary(msgspec.Struct, kw_only=True):
    """What became of one table of the star."""

    name: str
    rows: int = 0  # now, not counting the unknown member
    added: int = 0
    updated: int = 0
    deleted: int = 0
    repeated: int = 0  # fact rows that repeat a key and change nothing
    relinked: int = 0  # fact rows that now point at another version or group
    versions: int = 0  # new versions of members that were there already
    inferred: int = 0
    rebuilt: bool = False

    def __str__(self) -> str:
        changes = _counts(
            added=self.added,
            updated=self.updated,
            deleted=self.deleted,
            repeated=self.repeated,
            relinked=self.relinked,
            inferred=self.inferred,
        )
        changes += [counted(self.versions, "new version")] if self.versions else []
        changes += ["rebuilt"] if self.rebuilt else []
        return f"{counted(self.rows, 'row')} ({', '.join(changes) or 'unchanged'})"


class Summary(msgspec.Struct, kw_only=True):
    """The outcome of `load`. Its totals count fact rows, apart from `rejected`."""

    snapshot: int  # the current one afterwards; 0 if there is none
    changed: bool
    dry_run: bool = False
    seconds: float = 0
    sources: list[SourceSummary] = []
    dimensions: list[TableSummary] = []
    facts: list[TableSummary] = []
    notes: list[str] = []

    @property
    def added(self) -> int:
        return sum(fact.added for fact in self.facts)

    @property
    def updated(self) -> int:
        return sum(fact.updated for fact in self.facts)

    @property
    def deleted(self) -> int:
        return sum(fact.deleted for fact in self.facts)

    @property
    def rejected(self) -> int:
        return sum(source.rejected for source in self.sources)

    @property
    def headline(self) -> str:
        counts = _counts(added=self.added, updated=self.updated, deleted=self.deleted, rejected=self.rejected)
        rebuilt = [f"{fact.name} rebuilt" for fact in self.facts if fact.rebuilt]
        return ", ".join(counts + rebuilt) or "no fact changed"

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    __repr__ = __str__

    def _lines(self) -> Iterator[str]:
        tables = [*self.dimensions, *self.facts] if self.changed else []
        width = max([len(source.name) for source in self.sources] + [len(table.name) for table in tables])
        for source in self.sources:
            yield f"{source.name:{width}}  {source}"
            yield from _indented(source.notes, width)
        yield from (f"{table.name:{width}}  {table}" for table in tables)
        yield from self.notes
        if not self.changed:
            yield f"Nothing to load: snapshot {self.snapshot} is up to date."
        elif self.dry_run:
            yield f"Dry run: {self.headline}. Nothing was saved."
        else:
            yield f"Loaded snapshot {self.snapshot} in {self.seconds:.1f} s: {self.headline}."


def _counts(**counts: int) -> list[str]:
    return [f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count]


def _indented(notes: Iterable[str], width: int) -> Iterator[str]:
    return (f"{'':{width}}  {note}" for note in notes)
