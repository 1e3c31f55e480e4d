"""A miner's table as a result, with its measures formatted for reading."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa

from starlode.mining.kernels import Array, mapped
from starlode.warehouse.errors import UsageError
from starlode.warehouse.results.result import Field, Result

_FORMATS = {
    "count": "integer",
    "support": "0.00%",
    "confidence": "percent",
    "difference": "percent",
    "lift": "#,##0.00",
    "leverage": "0.0000",
    "conviction": "#,##0.00",
    "kulczynski": "0.00",
    "imbalance": "0.00",
    "p_value": "0.0000",
    "difference_p": "0.0000",
}


def result_of(
    table: pa.Table, notes: Iterable[str], amounts: Mapping[str, str | None] | None = None
) -> Result:
    """`amounts` are the columns that total a measure of the user's, with their formats."""
    names = [name.casefold() for name in table.column_names]
    for name in names:
        if names.count(name) > 1:
            raise UsageError(
                f"The result would have two columns called {name!r}.",
                hint="Rename the column, or write the level in full.",
            )
    formats = {**_FORMATS, **(amounts or {})}
    fields = [
        Field(name, "measure", formats[name]) if name in formats else Field(name)
        for name in table.column_names
    ]
    return Result(table, fields, notes)


def frequencies(counts: Array, total: int) -> dict[str, Array]:
    """The columns `count` and `support`."""
    support = mapped(lambda shares, own: np.divide(own, max(total, 1), out=shares), counts, float)
    return {"count": counts, "support": support}
