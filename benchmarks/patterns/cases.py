"""What is mined: public sets at two supports each, and ten million generated lines."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.measure import SHARED_DATA

GENERATED = "generated"


@dataclass(frozen=True)
class Case:
    kind: str  # frequent, closed, maximal, rules or sequences
    dataset: str
    min_count: int
    min_confidence: float = 0.5

    def __str__(self) -> str:
        return f"{self.kind}/{self.dataset}/{self.min_count}"


_SUPPORTS = {
    "chess": (1918, 1279),
    "mushroom": (813, 407),
    "groceries": (10, 3),
    "bms1": (60, 36),
    "retail": (89, 5),
    "T10I4D100K": (100, 10),
}

CASES = [
    *(
        Case(kind, dataset, count)
        for kind in ("frequent", "closed", "maximal")
        for dataset, counts in _SUPPORTS.items()
        for count in counts
    ),
    *(Case("rules", "chess", count, 0.9) for count in (2400, 1918)),
    *(Case("rules", "mushroom", count, 0.9) for count in (2400, 1625)),
    *(Case("rules", name, count) for name in list(_SUPPORTS)[2:] for count in _SUPPORTS[name]),
    Case("frequent", GENERATED, 500),
    *(Case(kind, GENERATED, 50) for kind in ("frequent", "closed", "maximal", "rules")),
    *(Case("sequences", "SIGN", count) for count in (146, 73)),
    *(Case("sequences", "LEVIATHAN", count) for count in (292, 117)),
]
QUICK_CASES = [case for case in CASES if (case.dataset, case.min_count) in (("groceries", 10), ("SIGN", 146))]


@lru_cache(maxsize=1)
def lines(dataset: str) -> pa.Table:
    """A (basket, item) table. In a set of sequences, the order of the rows is that of the events."""
    if dataset == GENERATED:
        return _generate()
    [path] = SHARED_DATA.glob(f"*s/{dataset}.[dt][ax]t")
    lists = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pa.array(path.read_text().splitlines())))
    return pa.table(
        {"basket": pc.list_parent_indices(lists), "item": pc.list_flatten(lists).cast(pa.int64())}
    )


def _generate(rows: int = 10_000_000, products: int = 20_000, bundles: int = 5_000) -> pa.Table:
    """Orders of skewed products, a third of them bought in bundles of three, with text keys in no order."""
    chance = np.random.default_rng(7)

    def skewed(choices: int, size: int | tuple[int, int]) -> np.ndarray:
        weights = 1 / (20 + np.arange(choices))
        return chance.choice(choices, size, p=weights / weights.sum())

    orders, bundled = rows // 10, rows // 9
    contents = skewed(products, (bundles, 3))
    single = rows - 3 * bundled
    baskets = np.concatenate(
        [chance.integers(orders, size=bundled).repeat(3), chance.integers(orders, size=single)]
    )
    items = np.concatenate([contents[skewed(bundles, bundled)].ravel(), skewed(products, single)])
    shuffled = chance.permutation(rows)
    order_names = pa.array([f"SO-{number:09d}" for number in chance.permutation(orders) * 997])
    product_names = pa.array([f"SKU-{number:06d}" for number in chance.permutation(products)])
    return pa.table(
        {"basket": order_names.take(baskets[shuffled]), "item": product_names.take(items[shuffled])}
    )
