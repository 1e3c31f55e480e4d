"""Rules that say no more than the same rule a level up (Srikant and Agrawal, 1995).

If milk ⇒ bread has a support of 8% and a confidence of 70%, and a quarter of the baskets with milk hold
skimmed milk, then skimmed milk ⇒ bread is expected at 2% and 70%. It is news only well above either.
"""

import numpy as np
import pyarrow as pa

from starlode.mining.association.ruleset import RuleSet
from starlode.mining.frequent.log import Itemsets
from starlode.mining.kernels import Array
from starlode.warehouse.connection import connect

_NEWS = 1.1  # times what is expected

_EXPLAINED = f"""
    WITH raised AS (
        SELECT id, count, confidence, share,
            CASE WHEN list_contains(consequent, item) THEN share ELSE 1 END AS consequent_share,
            list_sort([if(other = item, ancestor, other) FOR other IN antecedent]) AS antecedent,
            list_sort([if(other = item, ancestor, other) FOR other IN consequent]) AS consequent
        FROM (SELECT *, unnest(antecedent || consequent) AS item FROM rules) JOIN ancestors USING (item)
    )
    SELECT DISTINCT raised.id FROM raised JOIN rules AS general USING (antecedent, consequent)
    WHERE raised.count < {_NEWS} * general.count * share
        AND raised.confidence < {_NEWS} * general.confidence * consequent_share
"""


def explained_by_ancestors(found: RuleSet, itemsets: Itemsets) -> Array:
    """For each rule, whether another of them, with one item replaced by an ancestor, predicts it."""
    singles = np.flatnonzero(itemsets.items.sizes == 1)
    counts = np.zeros(len(found.catalogue))
    counts[itemsets.items.values[itemsets.items.starts[singles]]] = itemsets.counts[singles]
    ancestors = found.catalogue.ancestors
    items, levels = np.nonzero((ancestors >= 0) & (counts[ancestors] > 0))
    above = ancestors[items, levels]

    rules = {
        "id": np.arange(len(found)),
        "count": found.counts.both,
        "confidence": found.measure("confidence"),
    }
    for name, side in (("antecedent", found.antecedents), ("consequent", found.consequents)):
        rules[name] = pa.LargeListArray.from_arrays(side.starts, side.values.astype(np.int32))
    explained = np.zeros(len(found), bool)
    with connect() as connection:
        connection.register("rules", pa.table(rules))
        connection.register(
            "ancestors", pa.table({"item": items, "ancestor": above, "share": counts[items] / counts[above]})
        )
        explained[connection.sql(_EXPLAINED).fetchnumpy()["id"]] = True
    return explained
