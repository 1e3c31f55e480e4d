"""Which columns of a stored copy a value of the model is made of, through `sql` and cleaning."""

import re
from collections.abc import Iterable, Iterator, Mapping

from starlode.etl.feed import find_column
from starlode.etl.run import Run
from starlode.warehouse.star.formula import Aggregate, walk
from starlode.warehouse.star.star import Star

_NAME = re.compile(r"""'[^']*'|"([^"]+)"|(\w+)""")


def chain(run: Run, source: str) -> list[str]:
    """`source`, the source whose rows it takes one at a time, and so on."""
    query = run.sources[source].query
    return [source, *chain(run, query.base)] if query and query.base else [source]


def made_of(names: Iterable[str], made: Mapping[str, tuple[str, ...]]) -> list[str]:
    """`names`, with each one that is `made` from other columns replaced by those."""
    return [part for name in names for part in made.get(find_column(name, made) or "", (name,))]


def columns_behind(run: Run, source: str, texts: Iterable[str], columns: Iterable[str]) -> list[str]:
    """Those of the copy's `columns` that the values `texts` of `source` read."""
    steps: list[Mapping[str, tuple[str, ...]]] = []
    for name in chain(run, source):
        if cleaning := run.model.sources[name].clean:
            steps.append({new: (rules.origin,) for new, rules in cleaning.columns.items() if rules.origin})
        if (query := run.sources[name].query) and query.base:
            steps.append(query.made)
    columns = list(columns)
    known = [*columns, *(name for step in steps for name in step)]
    names = [name for text in texts for name in ([text] if find_column(text, known) else _names_in(text))]
    for step in steps:
        names = made_of(names, step)
    return list(dict.fromkeys(filter(None, (find_column(name, columns) for name in names))))


def aggregates_of(star: Star, fact: str) -> Iterator[tuple[str, Aggregate]]:
    """Each aggregate of a column of the fact, with the name of its measure."""
    for measure in star.measures.values():
        for node in walk(measure.formula):
            if measure.fact == fact and isinstance(node, Aggregate) and node.column:
                yield measure.name, node


def _names_in(expression: str) -> list[str]:
    return [quoted or bare for quoted, bare in _NAME.findall(expression) if quoted or bare]
