"""Reading the options that iceberg cubes and gradients share."""

from collections.abc import Sequence
from typing import Any

from starlode.mining.cubing.cuboids import MAX_AXES
from starlode.mining.cubing.question import Question, Request
from starlode.mining.inputs.table import Names, TableSource, as_list, source_of, texts
from starlode.warehouse.errors import UsageError

Hierarchies = Names | Sequence[Sequence[str]]


def ask(
    data: Any,
    measures: Sequence[str],
    by: Names | None,
    hierarchy: Hierarchies | None,
    where: Names | None,
    having: Names | None,
    sort: Names | None = None,
) -> Question:
    """Each hierarchy is a list of columns, or their names joined by commas."""
    chains = [hierarchy] if isinstance(hierarchy, str) else hierarchy or []
    request = Request(
        measures=texts([text for given in measures for text in as_list(given)]),
        by=texts(by),
        hierarchies=tuple(texts(chain.split(",") if isinstance(chain, str) else chain) for chain in chains),
        where=texts(where),
        having=texts(having),
        sort=texts(sort),
    )
    if any(len(chain) < 2 for chain in request.hierarchies):
        raise UsageError(
            "A hierarchy needs two columns or more.", hint="Write it coarsest first: --hierarchy country,city"
        )
    if not request.by and not request.hierarchies:
        raise UsageError("A cube needs at least one level.", hint="Name each with --by.")
    source = source_of(data)
    if isinstance(source, TableSource):
        from starlode.mining.cubing.from_table import ask_table

        question = ask_table(source, request)
    else:
        from starlode.mining.cubing.from_warehouse import ask_warehouse
        from starlode.mining.inputs.warehouse import WarehouseSource

        assert isinstance(source, WarehouseSource)
        question = ask_warehouse(source, request)
    if len(question.axes) > MAX_AXES:
        raise UsageError(f"A cube may have at most {MAX_AXES} levels, ancestors included.")
    return question
