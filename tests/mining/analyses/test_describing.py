"""`profile`, `contrast` and `why` on tables."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from starlode import mining
from starlode.warehouse.errors import DataError, UsageError


def sales(seed, count=4000):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "half": rng.choice(["first", "second"], count),
            "colour": rng.choice(list("abcdef"), count),
            "shop": rng.choice([f"s{n}" for n in range(12)], count),
            "channel": rng.choice(["web", "phone", "store"], count),
            "amount": rng.lognormal(3, 0.6, count).round(2),
            "weight": rng.uniform(1, 5, count),
        }
    )


def test_a_profile_agrees_with_pandas_and_scipy():
    table = sales(0, 140_000)
    table.loc[::7, "amount"] = np.nan
    found = mining.profile(table, weight="weight").to_pandas().set_index("attribute")
    known = table.dropna()
    values, row = known.amount, found.loc["amount"]
    assert (row.kind, row.missing, row.distinct) == ("ratio", 20_000, values.nunique())
    assert float(row["mode"]) == values.mode()[0]
    expected = {
        "mean": values.mean(),
        "trimmed_mean": stats.trim_mean(values, 0.1),
        "weighted_mean": np.average(values, weights=known.weight),
        "q1": values.quantile(0.25),
        "median": values.median(),
        "iqr": stats.iqr(values),
        "variance": values.var(),
        "skew": values.skew(),
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert found.loc["colour", "mode"] == table.colour.mode()[0]


def test_histograms_and_correlations_agree_with_numpy_and_scipy():
    table = sales(1)
    result = mining.profile(table)
    bins = result.part("histograms").to_pandas().query("attribute == 'weight'")
    assert list(bins["count"]) == list(np.histogram(table.weight)[0])
    found = {(a, b): value for a, b, _, value in result.part("correlations").rows()}
    assert found["amount", "weight"] == pytest.approx(table.amount.corr(table.weight))
    assert found["colour", "shop"] == pytest.approx(
        stats.contingency.association(pd.crosstab(table.colour, table.shop))
    )
    means = table.groupby("shop").amount.transform("mean")
    assert found["shop", "amount"] == pytest.approx(means.corr(table.amount))


def test_odd_columns_are_profiled_for_what_they_are():
    count = 100_000
    table = pd.DataFrame(
        {"order_id": range(count), "same": 1.5, "none": None, "day": pd.Timestamp("2024-03-01")}
    )
    found = {row["attribute"]: row for row in mining.profile(table).to_arrow().to_pylist()}
    assert (found["order_id"]["kind"], found["order_id"]["distinct"]) == ("nominal", count)
    assert (found["same"]["remark"], found["none"]["remark"], found["day"]["kind"]) == (
        "constant",
        "empty",
        "interval",
    )
    assert mining.profile(table[:0]).to_pandas()["count"].sum() == 0


def test_a_weight_cannot_be_negative():
    with pytest.raises(DataError, match="weight is negative in 1 row"):
        mining.profile(pd.DataFrame({"amount": [1, 2, 3], "weight": [5, 0, -4]}), weight="weight")


def test_a_contrast_keeps_the_digits_of_a_small_spread_about_a_large_mean():
    table = sales(0).assign(amount=lambda t: 1e12 + t.weight + (t.half == "first"))
    [row] = mining.contrast(table, "amount", slice="half=first").to_arrow().to_pylist()
    sides = (table.amount - 1e12).groupby(table.half)
    assert row["effect"] == pytest.approx(-sides.mean().diff().iloc[1] / sides.var().mean() ** 0.5, rel=1e-3)


def test_a_contrast_finds_what_was_planted():
    table = sales(2)
    is_web = table.channel == "web"
    table.loc[is_web & (table.index % 4 == 0), "colour"] = "c"
    table.loc[is_web, "weight"] += 0.4
    first, second, *_ = mining.contrast(table, slice="channel=web").to_arrow().to_pylist()
    assert (first["attribute"], first["member"], second["attribute"]) == ("colour", "c", "weight")
    assert first["share"] == pytest.approx((table.colour[is_web] == "c").mean())
    assert second["mean_against"] == pytest.approx(table.weight[~is_web].mean())


@pytest.mark.parametrize("seed", range(3))
def test_noise_has_no_contrast_and_no_cause(seed):
    assert mining.contrast(sales(seed), slice="channel=web", against="channel=store").rows() == []
    assert "No member stands out" in mining.why(sales(seed), "amount", slice="half=second").notes[-1]


def test_the_lines_of_an_order_are_not_taken_for_separate_evidence():
    orders = sales(0, 200).rename_axis("order_id").reset_index()
    lines = orders.loc[orders.index.repeat(30)].assign(size=np.random.default_rng(0).normal(size=6000))
    lines["size"] += 0.2 * (lines.half == "first")
    named = ("colour", "shop", "amount", "size")
    assert {row[0] for row in mining.contrast(lines, *named, slice="half=first").rows()} == {"size"}
    assert len(mining.contrast(lines.drop(columns="order_id"), *named, slice="half=first").rows()) > 5


def test_why_finds_the_cause_and_every_level_adds_up():
    table = sales(3)
    table.loc[(table.half == "second") & (table.shop == "s7"), "amount"] *= 3
    result = mining.why(table, "amount", slice="half=second", against="half=first", top=2)
    rows, sums = result.to_pandas(), table.groupby("half").amount.sum()
    assert (rows.level[1], rows.member[1]) == ("shop", "s7") and "shop=s7" in result.notes[-1]
    assert list(rows.groupby("level").contribution.sum()) == pytest.approx(
        [sums["second"] - sums["first"]] * 4
    )


def test_a_ratio_that_falls_while_every_rate_holds_is_all_mix():
    table = pd.DataFrame(
        [("old", "a", 50, 100), ("old", "b", 10, 100), ("new", "a", 25, 50), ("new", "b", 15, 150)],
        columns=["when", "kind", "won", "tried"],
    )
    rows = mining.why(table, "won / tried", slice="when=new", by="kind").to_pandas()
    assert rows.contribution[0] == pytest.approx(-0.1)
    assert (rows.mix.sum(), rows.rate.abs().sum()) == pytest.approx((-0.1, 0))


def test_what_cannot_be_explained_is_refused():
    with pytest.raises(UsageError, match="neither a sum nor a ratio"):
        mining.why(sales(0), "median(amount)", slice="half=second")
    with pytest.raises(DataError, match="no value in amount < 0"):
        mining.why(sales(0), "amount", slice="amount < 0")
    with pytest.raises(DataError, match="0 rows in amount < 0"):
        mining.contrast(sales(0), slice="amount < 0")


def test_a_level_that_only_restates_the_slices_is_no_cause():
    table = sales(0, 200).assign(receipt=[f"r{n}" for n in range(200)])
    notes = mining.why(table, "amount", slice="half=second", by="receipt").notes
    assert notes[-1].startswith("amount went from")
