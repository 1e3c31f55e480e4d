"""Pattern mining on any pandas or Arrow table, or a file: `mining.itemsets(table, basket=..., item=...)`.

A miner is imported, and numba with it, when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from starlode.mining.association.behind import baskets as baskets
    from starlode.mining.association.rules import rules as rules
    from starlode.mining.clustering.cluster import cluster as cluster
    from starlode.mining.cubing.gradients import gradients as gradients
    from starlode.mining.cubing.iceberg import iceberg as iceberg
    from starlode.mining.describing.contrast import contrast as contrast
    from starlode.mining.describing.profile import profile as profile
    from starlode.mining.describing.why import why as why
    from starlode.mining.flagging.outliers import outliers as outliers
    from starlode.mining.forecasting.forecast import forecast as forecast
    from starlode.mining.frequent.itemsets import itemsets as itemsets
    from starlode.mining.predicting.methods import classify as classify
    from starlode.mining.predicting.methods import regress as regress
    from starlode.mining.sequential.sequences import sequences as sequences

_MODULES = {
    "itemsets": "frequent.itemsets",
    "rules": "association.rules",
    "baskets": "association.behind",
    "sequences": "sequential.sequences",
    "iceberg": "cubing.iceberg",
    "gradients": "cubing.gradients",
    "profile": "describing.profile",
    "contrast": "describing.contrast",
    "why": "describing.why",
    "classify": "predicting.methods",
    "regress": "predicting.methods",
    "cluster": "clustering.cluster",
    "outliers": "flagging.outliers",
    "forecast": "forecasting.forecast",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from starlode.mining.footprint import pass_over_pandas, reserve_little

    reserve_little()
    pass_over_pandas()
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
