"""Each tool's way from a (basket, item) Arrow table to a result in memory, and a digest of that result.

The peers do not read such a table, so they are given the quickest conversion that we found.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.patterns.cases import Case


class Digest(NamedTuple):
    patterns: int
    counts: int  # their sum


class Tool(NamedTuple):
    name: str
    convert: Callable[[pa.Table], Any]
    run: Callable[[Any, Case], Any]  # on what that gives
    digest: Callable[[Any, Case], Digest]

    def warm_up(self, table: pa.Table, case: Case) -> None:
        """Imports and kernels."""
        self.run(self.convert(table[:500]), replace(case, min_count=500))


def tools_for(case: Case) -> list[Tool]:
    """Starlode, then the peers.

    Left out as slower than one of these wherever tried are rusket's eclat, fin and negfin, its lcm (whose
    itemsets are not the closed ones) and its rules (which cannot keep to one consequent).
    """
    tools = [Tool("starlode", _as_it_is, _starlode, _digest_starlode)]
    if case.kind == "sequences":
        return [*tools, Tool("rusket prefixspan", _lists, _rusket_sequences, _digest_rusket)]
    tools += [
        Tool(f"pyfim {name}", _lists, partial(_pyfim, name), _digest_pyfim) for name in ("fpgrowth", "eclat")
    ]
    if case.kind == "frequent":
        tools.append(Tool("rusket fpgrowth", _matrix, _rusket, _digest_rusket))
    return tools


def _as_it_is(table: pa.Table) -> pa.Table:
    return table


def _starlode(table: pa.Table, case: Case) -> pa.Table:
    from starlode import mining

    options: dict[str, Any] = {"item": "item", "min_count": case.min_count}
    if case.kind == "sequences":
        return mining.sequences(table, entity="basket", **options).to_arrow()
    if case.kind == "rules":
        return mining.rules(table, basket="basket", min_confidence=case.min_confidence, **options).to_arrow()
    kind = {case.kind: True} if case.kind != "frequent" else {}
    return mining.itemsets(table, basket="basket", **options, **kind).to_arrow()


def _digest_starlode(result: pa.Table, case: Case) -> Digest:
    # pyfim misses an itemset that every basket holds, so no digest counts those.
    counts = (
        result["count"] if case.kind == "rules" else result["count"].filter(pc.less(result["support"], 1))
    )
    return Digest(len(counts), pc.sum(counts, min_count=0).as_py())


def _codes(column: pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_integer(column.type):
        return column.to_numpy()
    return np.asarray(column.combine_chunks().dictionary_encode().indices)


def _lists(table: pa.Table) -> list[list[int]]:
    baskets, items = _codes(table["basket"]), _codes(table["item"])
    if (baskets[1:] < baskets[:-1]).any():
        items = np.sort(baskets.astype(np.int64) << 32 | items) & 0xFFFFFFFF
    flat = items.tolist()
    return [
        flat[start:end]
        for start, end in pairwise([0, *np.bincount(baskets).cumsum().tolist()])
        if start < end
    ]


def _pyfim(algorithm: str, baskets: list[list[int]], case: Case) -> tuple[list[Any], int]:
    import fim

    options: dict[str, Any] = {"target": {"frequent": "s"}.get(case.kind, case.kind[0]), "report": "a"}
    if case.kind == "rules":
        options |= {"conf": 100 * case.min_confidence, "zmin": 2, "mode": "o", "report": "ascl"}
    return getattr(fim, algorithm)(baskets, supp=-case.min_count, **options), len(baskets)


def _digest_pyfim(result: tuple[list[Any], int], case: Case) -> Digest:
    rows, total = result
    counts = [row[2] for row in rows] if case.kind == "rules" else [row[1] for row in rows if row[1] < total]
    return Digest(len(counts), sum(counts))


def _matrix(table: pa.Table) -> Any:
    from scipy.sparse import csr_matrix

    baskets, items = _codes(table["basket"]), _codes(table["item"])
    return csr_matrix((np.ones(len(items), bool), (baskets, items)))


def _rusket(matrix: Any, case: Case) -> tuple[Any, int]:
    import rusket

    with warnings.catch_warnings(action="ignore"):
        found = rusket.fpgrowth(matrix, (case.min_count - 0.5) / matrix.shape[0], use_colnames=False)
    return found, matrix.shape[0]


def _rusket_sequences(histories: list[list[int]], case: Case) -> tuple[Any, int]:
    import rusket

    with warnings.catch_warnings(action="ignore"):
        return rusket.prefixspan(histories, case.min_count), 1


def _digest_rusket(result: tuple[Any, int], case: Case) -> Digest:
    found, total = result
    support = found["support"].to_numpy()
    counts = support if case.kind == "sequences" else np.rint(support[support < 1] * total)
    return Digest(len(counts), int(counts.sum()))
