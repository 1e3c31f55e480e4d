"""Which columns of a stored copy a value of the model is made of, through `sql` and cleaning."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from starlode.etl.feed import find_column
from starlode.etl.run import Run
from starlode.warehouse.model.model import Model
from starlode.warehouse.star.formula import Aggregate, walk
from starlode.warehouse.star.star import Link, Star

_NAME = re.compile(r"""'[^']*'|"([^"]+)"|(\w+)""")


def made_of(names: Iterable[str], made: Mapping[str, tuple[str, ...]]) -> list[str]:
    """`names`, with each one that is `made` from other columns replaced by those."""
    return [part for name in names for part in made.get(find_column(name, made) or "", (name,))]


def cleaning_makes(run: Run, source: str) -> dict[str, tuple[str, ...]]:
    """The columns that the source's cleaning adds, each with the one that it is made from."""
    cleaning = run.model.sources[source].clean
    columns = cleaning.columns.items() if cleaning else ()
    return {new: (rules.origin,) for new, rules in columns if rules.origin}


def names_read(texts: Iterable[str], columns: Collection[str]) -> list[str]:
    """The words of the values `texts` that may name a column. One that is among `columns` is one word."""
    return [name for text in texts for name in ([text] if find_column(text, columns) else _names_in(text))]


def columns_behind(run: Run, source: str, texts: Iterable[str], columns: Collection[str]) -> list[str]:
    """Those of the copy's `columns` that the values `texts` of `source` read."""
    steps: list[Mapping[str, tuple[str, ...]]] = []
    while True:
        steps.append(cleaning_makes(run, source))
        if not ((query := run.sources[source].query) and query.base):
            break
        steps.append(query.made)
        source = query.base
    names = names_read(texts, [*columns, *(name for step in steps for name in step)])
    for step in steps:
        names = made_of(names, step)
    return list(dict.fromkeys(filter(None, (find_column(name, columns) for name in names))))


def role_texts(model: Model, star: Star, fact: str, link: Link) -> tuple[str, ...]:
    """What the fact's source gives for a role. For a dimension without a key, that is its attributes."""
    return model.facts[fact].dimensions[link.role].key or tuple(
        star.dimensions[link.dimension].columns.values()
    )


def aggregates_of(star: Star, fact: str) -> Iterator[tuple[str, Aggregate]]:
    """Each aggregate of a column of the fact, with the name of its measure."""
    for measure in star.measures.values():
        for node in walk(measure.formula):
            if measure.fact == fact and isinstance(node, Aggregate) and node.column:
                yield measure.name, node


def _names_in(expression: str) -> list[str]:
    return [quoted or bare for quoted, bare in _NAME.findall(expression) if quoted or bare]
