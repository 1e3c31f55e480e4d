"""`classify`, `regress`, `cluster`, `outliers` and `forecast` on tables."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_rand_score, r2_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from starlode import mining
from starlode.mining.predicting.testing import folds
from starlode.warehouse.errors import DataError, UsageError


def noise(seed, count=600):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(count, 3)), columns=["a", "b", "c"])
    return table.assign(
        colour=rng.choice(["red", "green", "blue"], count), label=rng.choice(["x", "y"], count)
    )


def quality(result):
    return result.part("quality").rows()[0][1]


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine])
def test_a_tree_is_within_a_point_of_scikit_learn_on_the_same_folds(load):
    data, ours, theirs = load(as_frame=True), [], []
    for seed in range(5):
        split = PredefinedSplit(folds(data.target.to_numpy(), seed))
        predicted = cross_val_predict(
            DecisionTreeClassifier(random_state=seed), data.data, data.target, cv=split
        )
        theirs.append((predicted == data.target).mean())
        ours.append(quality(mining.classify(data.frame, target="target", seed=seed)))
    assert np.mean(ours) >= np.mean(theirs) - 0.01


def test_a_line_is_that_of_scikit_learn():
    data = datasets.load_diabetes(as_frame=True)
    result = mining.regress(data.frame, target="target")
    split = PredefinedSplit(folds(np.zeros(len(data.target)), 0))
    predicted = cross_val_predict(LinearRegression(), data.data, data.target, cv=split)
    assert quality(result) == pytest.approx(r2_score(data.target, predicted))
    line = LinearRegression().fit(data.data, data.target)
    assert list(result.part("predictions").to_pandas().prediction) == pytest.approx(line.predict(data.data))


@pytest.mark.parametrize("method", ["tree", "rules"])
def test_a_planted_rule_is_found_saved_and_applied(method, tmp_path):
    def label(table):
        return np.where((table.a > 0.5) & (table.colour == "red"), "x", "y")

    table, new = noise(0), noise(1).drop(columns="label")
    result = mining.classify(
        table.assign(label=label(table)), target="label", method=method, save_model=tmp_path / "m.json"
    )
    rule = max((row for row in result.rows() if row[1] == "x"), key=lambda row: row[2])
    assert "colour is red" in rule[0] and re.search(r"a > 0\.5|0\.5\d* < a", rule[0]) and rule[4] > 0.97
    scored = mining.classify(new, model=tmp_path / "m.json").to_pandas()
    assert (scored.prediction == label(new)).mean() > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_found_in_noise(seed):
    table = noise(seed)
    assert [row[0] for row in mining.classify(table, target="label").rows()] == ["always"]
    assert [row[0] for row in mining.regress(table, target="a").rows()] == ["(intercept)"]
    assert "no natural clusters" in mining.cluster(table[:300]).notes[-1]
    assert mining.outliers(table).rows() == []


def test_the_target_by_another_name_is_refused():
    table = noise(0).assign(code=lambda t: t.label.map({"x": 7, "y": 9}), cents=lambda t: t.a * 100 + 3)
    with pytest.raises(UsageError, match="code is label by another name"):
        mining.classify(table, "a", "code", target="label")
    assert "cents" not in mining.regress(table, target="a").features


@pytest.mark.parametrize("formula", ["a + b", "a - b", "a * b", "a / b"])
def test_a_target_that_is_made_of_its_features_is_refused(formula):
    table = noise(0).assign(a=lambda t: (t.a * 90).round(2), b=lambda t: (t.b * 40 + 200).round(2))
    table = table.assign(total=table.eval(formula).round(4))
    with pytest.raises(UsageError, match="a is a term of total and b is a term of total"):
        mining.regress(table, "a", "b", "c", target="total")
    assert mining.regress(table, target="total").features == ("c", "colour", "label")


def test_other_exact_coefficients_are_learnt():
    terms = mining.regress(noise(0).eval("y = 3 * a - b"), "a", "b", target="y").rows()
    assert [row[1] for row in terms[:2]] == pytest.approx([3, -1])


def test_hopeless_data_gets_a_clear_message(tmp_path):
    table = noise(0)
    with pytest.raises(DataError, match="label is always x"):
        mining.classify(table.assign(label="x"), target="label")
    with pytest.raises(DataError, match="3 rows to work with"):
        mining.cluster(table[:3])
    with pytest.raises(DataError, match=r"a \(constant\) and b \(empty\)"):
        mining.outliers(table.assign(a=1, b=np.nan), "a", "b")
    with pytest.raises(UsageError, match="100,000 classes"):
        mining.classify(pd.DataFrame({"a": 1.0, "who": np.arange(100_000).astype(str)}), target="who")
    (tmp_path / "other.json").write_text("{}")
    with pytest.raises(DataError, match="not a file of --save-model"):
        mining.classify(table, model=tmp_path / "other.json")


def test_planted_clusters_are_found_and_described():
    table, truth = noise(0, 300)[["a", "b"]], np.repeat([0, 1, 2], [130, 100, 70])
    result = mining.cluster(table + np.array([[0, 0], [9, 0], [4, 9]])[truth])
    assert adjusted_rand_score(truth, result.part("members").to_pandas().cluster) == 1
    assert "high b" in result.rows()[2][3] and "natural" not in result.notes[-1]


def test_skewed_money_does_not_give_one_huge_cluster():
    table = np.exp(2 * noise(0)[["a", "b"]])
    assert mining.cluster(table, clusters=2).to_pandas().share.max() < 0.65


@pytest.mark.parametrize("method", ["zscore", "iqr", "forest"])
def test_a_planted_outlier_comes_first_with_its_reason(method):
    table = noise(0)
    table.loc[17, "b"] = 40
    first = mining.outliers(table, method=method).to_arrow().to_pylist()[0]
    assert first["row"] == 18 and first["reason"].startswith("b 40 is")


def test_a_cell_is_judged_by_its_margins():
    rng = np.random.default_rng(0)
    cells = [
        (shop, month, (1 + shop) * (5 + month) * rng.lognormal(0, 0.05))
        for shop in range(10)
        for month in range(12)
    ]
    table = pd.DataFrame(cells, columns=["shop", "month", "sold"])
    assert mining.outliers(table, "sold", by=["shop", "month"]).rows() == []
    table.loc[26, "sold"] *= 2
    assert [row[:2] for row in mining.outliers(table, "sold", by=["shop", "month"]).rows()] == [(2, 2)]

    holed = table.drop([26, 40])
    found = mining.outliers(holed, "sold", by=["shop", "month"]).rows()
    assert sorted(row[:3] for row in found) == [(2, 2, 0), (3, 4, 0)]
    assert sorted(row[3] for row in found) == pytest.approx([3 * 7, 4 * 9], rel=0.1)
    assert found[0][-1].startswith("sold has no facts where")
    assert mining.outliers(holed, "avg(sold)", by=["shop", "month"]).rows() == []
    sparse = table[((table.shop + table.month) % 3 > 0) & (table.index != 26)]
    assert mining.outliers(sparse, "sold", by=["shop", "month"]).rows() == []


def test_a_forecast_follows_trend_and_season_past_an_unfinished_month():
    days = pd.date_range("2020-01-01", "2024-12-31")
    level = (100 + np.arange(len(days)) / 20) * (1 + 0.3 * np.sin(days.month / 12 * 2 * np.pi))
    table = pd.DataFrame({"day": days, "sold": level + np.random.default_rng(0).normal(0, 5, len(days))})
    result = mining.forecast(table[table.day <= "2024-07-10"], "sold", unit="month")
    rows, truth = result.to_pandas(), table.resample("MS", on="day").sold.sum()[-6:]
    assert rows.period[0] == "2024-07" and rows.so_far[0] < rows.lower[0]
    assert list(rows.forecast) == pytest.approx(list(truth), rel=0.04)
    [tested] = result.part("quality").to_arrow().to_pylist()
    assert "season of 12" in tested["model"] and tested["error"] < tested["naive_error"]


def test_noise_is_forecast_flat_and_closed_days_as_zero():
    values = 100 + noise(0, 70).a
    months = pd.DataFrame(
        {"month": pd.period_range("2019-01", periods=70, freq="M").astype(str), "sold": values}
    )
    assert "The model: no trend." in mining.forecast(months, "sold", time="month").notes
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=70), "sold": values})
    ahead = mining.forecast(days[days.day.dt.day_of_week < 6], "sold", horizon=3).to_pandas()
    assert list(ahead.forecast) == pytest.approx([0, 100, 100], abs=1)
    with pytest.raises(DataError, match="4 whole months"):
        mining.forecast(months[:4], "sold", time="month")


def test_a_common_minority_is_no_outlier_but_a_rare_value_is():
    table = pd.DataFrame({"discount": [0] * 255 + [5, 10, 20] * 15, "returned": [1] * 18 + [0] * 282})
    assert not mining.outliers(table).rows()
    table.loc[7, "discount"] = 95
    assert [row[0] for row in mining.outliers(table).rows()] == [8]
    assert len(mining.outliers(pd.DataFrame({"fee": [3] * 9 + [40]})).rows()) == 1


def test_clusters_cannot_share_a_name():
    with pytest.raises(UsageError, match="a name of its own"):
        mining.cluster(noise(0), name=["low", "low", "high"])


def test_new_rows_need_only_the_columns_that_the_rules_use(tmp_path):
    table = noise(0).assign(label=lambda rows: np.where(rows.a > 0, "high", "low"))
    mining.classify(table, target="label", save_model=tmp_path / "model.json")
    scored = mining.classify(pd.DataFrame({"a": [-1, 1]}), model=tmp_path / "model.json")
    assert list(scored.to_pandas().prediction) == ["low", "high"]


def test_a_cell_that_is_empty_by_chance_is_no_outlier():
    rng = np.random.default_rng(0)
    lines = pd.DataFrame(
        {"shop": rng.integers(40, size=8000), "week": rng.integers(50, size=8000), "sold": 1}
    )
    lines["sold"] = 1.2**lines.shop
    assert len(lines.groupby(["shop", "week"])) < 40 * 50 - 20
    assert mining.outliers(lines, "sold", by=["shop", "week"]).rows() == []


def test_a_seed_is_refused_where_nothing_is_random():
    with pytest.raises(UsageError, match="Only a forest"):
        mining.outliers(noise(0), seed=1)
