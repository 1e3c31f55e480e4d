"""Each analysis of the TPC-H star, as Starlode does it and as its peer does. A job returns figures.

The peer of `profile`, `contrast` and `why` is pandas on the same Parquet files, reading only the columns
and dates that it needs, with text as categories. The peer of a model is our own query, then the library.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import starlode

LEVELS = {
    "date": ["year", "month_of_year", "weekday"],
    "customer": ["region", "nation", "city", "segment"],
    "supplier": ["region", "nation", "city"],
    "part": ["manufacturer", "category", "brand"],
}
AMOUNTS = ["revenue", "discounts", "cost"]
OWN = ["quantity", "discount", "ship_mode"]
CUSTOMERS = ("recency(date)", "line_count", "cost")
IS_LARGE = "revenue > 2500000 as is_large"

Job = Callable[[Any], list[float]]


def star_frame(wh: Any, roles: list[str], amounts: list[str], dates: tuple[int, int] | None = None) -> Any:
    import pandas as pd
    import pyarrow as pa
    import pyarrow.parquet as pq

    snapshot = wh.snapshot()

    def read(table: str, columns: list[str], **options: Any) -> Any:
        paths = [snapshot.folder / file.path for file in snapshot.manifest.tables[table].files]
        rows = pq.read_table(paths, columns=columns, partitioning=None, **options)
        fields = [f.with_type(pa.float64()) if pa.types.is_decimal(f.type) else f for f in rows.schema]
        return rows.cast(pa.schema(fields)).to_pandas(strings_to_categorical=True)

    keys = [f"{role}_key" for role in dict.fromkeys(["date", *roles])]
    filters = dates and [("date_key", ">=", dates[0]), ("date_key", "<=", dates[1])]
    facts = read("fact_sales", [*keys, *OWN, *amounts], filters=filters)
    for role in roles:
        members = read(f"dim_{role}", [f"{role}_key", *LEVELS[role]]).set_index(f"{role}_key")
        members = members.astype("category").add_prefix(f"{role}.")
        facts = pd.concat([facts, members.reindex(facts[f"{role}_key"]).reset_index(drop=True)], axis=1)
    return facts


def profile(wh: Any) -> list[float]:
    found = {row["attribute"]: row for row in wh.mine.profile().to_arrow().to_pylist()}
    return [
        *(found["revenue"][name] for name in ("mean", "trimmed_mean", "median", "skew")),
        found["part.brand"]["distinct"],
    ]


def profile_peer(wh: Any) -> list[float]:
    import numpy as np
    from scipy.stats import trim_mean

    facts = star_frame(wh, list(LEVELS), AMOUNTS).eval("profit = revenue - cost")
    counts = {name: facts[name].value_counts(dropna=False) for name in facts.select_dtypes("category")}
    found = {}
    for name in (*AMOUNTS, "profit", "quantity", "discount"):
        values = facts[name]
        found[name] = [
            *(values.mean(), trim_mean(values, 0.1), *values.quantile([0.5, 0, 0.25, 0.75, 1])),
            *(values.var(), values.value_counts(sort=False).idxmax(), np.histogram(values), values.skew()),
        ]
    return [*found["revenue"][:3], found["revenue"][-1], int((counts["part.brand"] > 0).sum())]


def contrast(wh: Any) -> list[float]:
    rows = wh.mine.contrast(slice="customer.region=ASIA", show="typical").to_arrow().to_pylist()
    return next([row["mean"], row["mean_against"]] for row in rows if row["attribute"] == "revenue")


def contrast_peer(wh: Any) -> list[float]:
    facts = star_frame(wh, list(LEVELS), AMOUNTS).eval("profit = revenue - cost")
    is_in = facts["customer.region"] == "ASIA"
    for name in facts.select_dtypes("category"):
        if name not in ("customer.region", "customer.nation", "customer.city"):
            facts.groupby([is_in, name]).size()
    moments = facts.groupby(is_in)[[*AMOUNTS, "profit", "quantity", "discount"]].agg(["count", "mean", "var"])
    return [moments["revenue", "mean"][side] for side in (True, False)]


def why(wh: Any) -> list[float]:
    rows = wh.mine.why("revenue", slice="date=1997").to_arrow().to_pylist()
    return [
        rows[0]["contribution"],
        *(
            row["contribution"]
            for row in rows
            if row["level"] == "customer.region" and row["member"] == "ASIA"
        ),
    ]


def why_peer(wh: Any) -> list[float]:
    facts = star_frame(wh, ["customer", "supplier", "part"], ["revenue"], (19960101, 19971231))
    is_after = facts["date_key"] >= 19970101
    changes = {}
    for name in (*facts.select_dtypes("category"), "quantity", "discount"):
        sides = facts.groupby([name, is_after])["revenue"].sum().unstack()
        changes[name] = sides[True] - sides[False]
    return [changes["customer.region"].sum(), changes["customer.region"]["ASIA"]]


def cluster(wh: Any) -> list[float]:
    return [wh.mine.cluster(*CUSTOMERS, by="customer", clusters=4).to_arrow()["share"][0].as_py()]


def cluster_peer(wh: Any) -> list[float]:
    import numpy as np
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import scale

    rows = wh.query(*CUSTOMERS, by="customer").to_pandas()[list(CUSTOMERS)].astype(float)
    points = scale(rows.apply(lambda column: column.rank() if abs(column.skew()) > 1 else column))
    return [np.bincount(KMeans(4, n_init=10, random_state=0).fit_predict(points)).max() / len(points)]


def classify(wh: Any) -> list[float]:
    return [wh.mine.classify(*CUSTOMERS, by="customer", target=IS_LARGE).part("quality").rows()[0][1]]


def classify_peer(wh: Any) -> list[float]:
    from sklearn.tree import DecisionTreeClassifier

    return _tested_and_fitted(wh, IS_LARGE, DecisionTreeClassifier(max_depth=4, random_state=0))


def regress(wh: Any) -> list[float]:
    return [wh.mine.regress(*CUSTOMERS, by="customer", target="revenue").part("quality").rows()[0][1]]


def regress_peer(wh: Any) -> list[float]:
    from sklearn.linear_model import LinearRegression

    return _tested_and_fitted(wh, "revenue", LinearRegression())


def _tested_and_fitted(wh: Any, target: str, model: Any) -> list[float]:
    from sklearn.model_selection import train_test_split

    rows = wh.query(*CUSTOMERS, target, by="customer").to_pandas().iloc[:, -4:].astype(float).to_numpy()
    known, held = train_test_split(rows, test_size=0.2, random_state=0)
    quality = model.fit(known[:, :3], known[:, 3]).score(held[:, :3], held[:, 3])
    model.fit(rows[:, :3], rows[:, 3])
    return [quality]


def outliers(wh: Any) -> list[float]:
    return [wh.mine.outliers(*CUSTOMERS, by="customer", method="forest", threshold=0.7).rows()[0][-2]]


def outliers_peer(wh: Any) -> list[float]:
    from sklearn.ensemble import IsolationForest

    rows = wh.query(*CUSTOMERS, by="customer").to_pandas()[list(CUSTOMERS)].astype(float).to_numpy()
    return [-IsolationForest(max_samples=1024, random_state=0).fit(rows).score_samples(rows).min()]


def forecast(wh: Any) -> list[float]:
    found = wh.mine.forecast("revenue", by="customer.nation", where="date.year=..1997").to_arrow()
    return [sum(found["forecast"].to_pylist())]


def forecast_peer(wh: Any) -> list[float]:
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    rows = wh.query("revenue", by=["customer.nation", "date.month"], where="date.year=..1997").to_pandas()
    total = 0.0
    for _, own in rows.groupby("customer.nation"):
        values = own["revenue"].astype(float).to_numpy() / 1e6
        _, final = (
            ETSModel(past, trend="add", seasonal="add", seasonal_periods=12).fit(disp=False).forecast(6)
            for past in (values[:-6], values)
        )
        total += final.sum() * 1e6
    return [total]


# Each with its peer, and by how much their figures may differ.
JOBS: dict[str, tuple[Job, Job, float]] = {
    "profile": (profile, profile_peer, 1e-9),
    "contrast": (contrast, contrast_peer, 1e-9),
    "why": (why, why_peer, 1e-6),
    "cluster": (cluster, cluster_peer, 0.02),
    "classify": (classify, classify_peer, 0.01),
    "regress": (regress, regress_peer, 0.01),
    "outliers": (outliers, outliers_peer, 0.1),
    "forecast": (forecast, forecast_peer, 0.02),
}

if __name__ == "__main__":
    project, name, side = sys.argv[1:]
    print(json.dumps([float(figure) for figure in JOBS[name][int(side)](starlode.open(Path(project)))]))
