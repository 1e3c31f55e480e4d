"""The ways by which the rows of stored sources reach a fact, and what its values are at their start."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from starlode.etl.feed import Feed, find_column
from starlode.etl.origins import cleaning_makes, made_of, names_read
from starlode.etl.run import Run
from starlode.etl.state import Passage
from starlode.etl.values import as_key
from starlode.warehouse.quoting import identifier, qualified

Value = tuple[str, str]  # SQL over a row of the copy, which is called `a`, and its type


@dataclass(frozen=True)
class Route:
    """`sources` runs from the fact's to a stored one, and `passages` leads from each to the next."""

    sources: tuple[str, ...]
    passages: tuple[Passage, ...] = ()
    judged: tuple[str, ...] = ()  # the last one's columns that are filtered on or aggregated
    filters: bool = False

    @property
    def stored(self) -> str:
        return self.sources[-1]

    @property
    def merges(self) -> bool:
        return any(passage.merges for passage in self.passages)

    @property
    def joined(self) -> bool:
        return any(passage.joined for passage in self.passages)


def routes_to(run: Run, source: str) -> Iterator[Route]:
    return _onward(run, Route((source,)))


def _onward(run: Run, route: Route) -> Iterator[Route]:
    cleaning, query = run.model.sources[route.stored].clean, run.sources[route.stored].query
    if cleaning and cleaning.duplicates and cleaning.duplicates.by and cleaning.duplicates.action != "flag":
        return  # the model says that a key's first row stays
    if cleaning and cleaning.where:
        route = replace(route, judged=(*route.judged, *names_read([cleaning.where], ())), filters=True)
    if not query:
        yield route
        return
    for passage in query.passages:
        further = Route(
            (*route.sources, passage.source),
            (*route.passages, passage),
            (*made_of(route.judged, passage.made), *passage.judged),
            route.filters or query.filters,
        )
        yield from _onward(run, further)


class Tracer:
    """Follows values of a fact's source back along a route."""

    def __init__(self, run: Run, feeds: Mapping[str, Feed], route: Route, copy: Feed) -> None:
        self._run, self._feeds, self._route, self._copy = run, feeds, route, copy

    def parts(self, texts: Iterable[str]) -> list[list[Value]]:
        """For each column that `texts` read, the values that it is made of: none if it is made elsewhere."""
        columns = self._feeds[self._route.sources[0]].columns
        read = dict.fromkeys(find_column(name, columns) for name in names_read(texts, columns))
        return [self._behind(name, 0) for name in read if name]

    def values(self, texts: Iterable[str]) -> list[Value]:
        return list(dict.fromkeys(value for part in self.parts(texts) for value in part))

    def _behind(self, name: str, step: int) -> list[Value]:
        source = self._route.sources[step]
        looked_up = self._feeds[source].looked_up
        if brought := find_column(name, looked_up):
            return self._looked_up(brought, step)
        [name] = made_of([name], cleaning_makes(self._run, source))
        if step < len(self._route.passages):
            passage = self._route.passages[step]
            read = made_of([name], passage.made)
            # A column of a joined table follows from those that the table is joined on.
            own, matched = (
                [value for part in names for value in self._behind(part, step + 1)]
                for names in (read, passage.matched if read else ())
            )
            return own or matched
        column = find_column(name, self._copy.columns)
        return [(qualified("a", column), self._copy.columns[column])] if column else []

    def _looked_up(self, name: str, step: int) -> list[Value]:
        """The lookup is made here for the rows that a filter leaves out before it, too."""
        brought = self._feeds[self._route.sources[step]].looked_up[name]
        other = self._feeds[brought.source]
        parts = [self._behind(own, step) for own, _ in brought.match]
        own = [value for part in parts for value in part]
        if any(len(part) != 1 for part in parts):
            return own
        texts = [as_key(*value, "VARCHAR") for value in own]
        theirs = (as_key(qualified("b", c), other.columns[c], "VARCHAR") for _, c in brought.match)
        match = " AND ".join(f"{left} = {right}" for left, right in zip(texts, theirs, strict=True))
        value = as_key(f"b.{identifier(brought.column)}", other.columns[brought.column], "VARCHAR")
        found = f"(SELECT arg_max({value}, (b._load, b._id)) FROM ({other.rows}) AS b WHERE {match})"
        # A row without a match here may yet find one once it is cleaned, so it is kept apart from others.
        return [(f"coalesce({found}, concat_ws(', ', {', '.join(texts)}))", "VARCHAR")]
