"""Each step of `clean`, from the model's text to the rows."""

import statistics
from decimal import Decimal

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from starlode.api.project import read_model
from starlode.etl.cleaning.clean import clean
from starlode.etl.cleaning.fitted import Fitted
from starlode.warehouse.connection import connect
from starlode.warehouse.errors import ModelError
from starlode.warehouse.quoting import literals

PRICES = [4, 8, 15, 21, 21, 24, 25, 28, 34]


def select(columns, rows, file=1):
    values = ", ".join(
        f"({literals([file, number, *(row if isinstance(row, tuple) else [row])])})"
        for number, row in enumerate(rows, 1)
    )
    return f"SELECT * FROM (VALUES {values}) t(_file, _row, {columns})"


class Cleaner:
    def __init__(self, folder):
        self.folder, self.connection = folder, connect()

    def __call__(self, rules, rows, fitted=None, earlier=None):
        (self.folder / "starlode.yaml").write_text(
            f"facts: {{f: {{source: s, measures: {{n: count(*)}}}}}}\nsources:\n  s:\n    path: s.csv\n"
            f"    clean: {rules}\n"
        )
        self.cleaned = clean(self.connection, read_model(self.folder)[0], "s", rows, fitted, earlier)
        self.steps = [str(step) for step in self.cleaned.steps]
        self.fitted = msgspec.json.decode(msgspec.json.encode(self.cleaned.fitted), type=Fitted)
        found = self.connection.execute(
            f"SELECT * EXCLUDE (_file, _row) FROM ({self.cleaned.sql}) ORDER BY _row, 1, COLUMNS(*)"
        ).fetchall()
        return [row[0] if len(row) == 1 else row for row in found]

    def column(self, rules, values, fitted=None):
        return self(f"{{columns: {{x: {rules}}}}}", select("x", values), fitted)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return Cleaner(tmp_path_factory.mktemp("cleaning"))


def test_spellings_are_settled_in_order_and_each_step_is_counted(run):
    rules = "{trim: true, case: upper, map: {u.k.: UK, gb: UK}, missing: [n/a]}"
    values = [" uk\u00a0", "U.K.", "gb", "N/A", "  ", "FR", None]
    assert run.column(rules, values) == ["UK", "UK", "UK", None, None, "FR", None]
    assert run.steps == [
        "trim on x: 2 values changed",
        "case on x: 2 values changed",
        "map on x: 2 values changed",
        "missing on x: 1 value changed",
    ]


def test_title_case_knows_hyphens_accents_and_apostrophes(run):
    values = ["SAINT-ÉTIENNE", "land's  end", None]
    assert run.column("{case: title}", values) == ["Saint-Étienne", "Land's  End", None]


def test_a_map_keeps_the_type_only_where_it_can(run):
    assert run.column("{map: {1: 10}}", [1, 2]) == [10, 2]
    assert run.column("{map: {1: male}}", [1, 2, None]) == ["male", "2", None]
    assert run.steps == ["map on x: 1 value changed"]


def test_a_sentinel_is_compared_as_a_number_and_left_out_of_the_mean(run):
    values = [Decimal("1.50"), Decimal("-200.00"), Decimal("2.00"), None]
    assert run.column("{missing: -200, fill: mean}", values) == [1.5, 1.75, 2, 1.75]


@pytest.mark.parametrize(
    ("rule", "filler"),
    [("mean", Decimal("3.25")), ("median", Decimal("1.5")), ("mode", 1), ("{value: 0.5}", Decimal("0.5"))],
)
def test_a_gap_is_filled_without_rounding_to_the_columns_type(run, rule, filler):
    assert run.column(f"{{fill: {rule}}}", [1, 1, 2, 9, None]) == [1, 1, 2, 9, filler]


def test_a_tie_for_the_mode_goes_to_the_least_value(run):
    assert run.column("{fill: mode}", ["b", "a", None])[-1] == "a"


def test_gaps_are_filled_within_groups_and_a_new_group_takes_the_whole_columns_value(run):
    rules = "{columns: {x: {fill: {method: mean, within: g}}}}"
    rows = [("a", 1), ("a", 3), ("a", None), (None, 8), (None, None), ("c", None)]
    assert [x for _, x in run(rules, select("g, x", rows))] == [1, 3, 2, 8, 8, 4]
    later = select("g, x", [("a", 100), ("a", None), ("z", None)])
    assert [x for _, x in run(rules, later, run.fitted)] == [100, 2, 4]


def test_outliers_are_flagged_capped_or_rejected(run):
    values = [10, 11, 12, 13, 100, None]
    assert [flag for _, flag in run.column("{outliers: flag}", values)] == [False] * 4 + [True, False]
    assert run.column("{outliers: cap}", values) == [10, 11, 12, 13, 16, None]
    assert run.column("{outliers: {action: cap, min: 11}}", values) == [11, 11, 12, 13, 100, None]
    assert run.column("{outliers: {action: reject, method: z_score, factor: 1.5}}", values)[-2:] == [13, None]
    assert run.steps == ["outliers on x: 1 row rejected"]
    [(file, row, column, value, reason)] = run.connection.execute(run.cleaned.rejected).fetchall()
    assert (file, row, column, value) == (1, 5, "x", "100")
    assert reason.startswith("an outlier: above 82.3")


@pytest.mark.parametrize(
    ("rule", "smoothed"),
    [
        ("3", [9, 9, 9, 22, 22, 22, 29, 29, 29]),
        ("{bins: 3, by: median}", [8, 8, 8, 21, 21, 21, 28, 28, 28]),
        ("{bins: 3, by: boundary}", [4, 4, 15, 21, 21, 24, 25, 25, 34]),
        ("{bins: 3, method: equal_width}", [6, 6, 19, 19, 19, 27.75, 27.75, 27.75, 27.75]),
    ],
)
def test_smoothing_gives_the_textbooks_values(run, rule, smoothed):
    assert run.column(f"{{smooth: {rule}}}", [*PRICES, None]) == [*smoothed, None]


def test_normalising(run):
    assert run.column("{normalize: min_max}", [10, 15, 30]) == [0, 0.25, 1]
    assert run.column("{normalize: min_max}", [50], run.fitted) == [2]
    assert run.column("{normalize: z_score}", [2, 4, 4, 4, 5, 5, 7, 9])[-2:] == [1, 2]
    assert run.column("{normalize: z_score}", [3, 3]) == [0, 0]


def test_bands_are_a_new_column_that_holds_each_lower_edge(run):
    rules = "{columns: {x: {missing: -1}, band: {from: X, bands: {edges: [18, 65]}}}}"
    assert run(rules, select("x", [17, 18, 65, -1])) == [
        (17, "1: under 18"),
        (18, "2: 18 to under 65"),
        (65, "3: 65 and over"),
        (None, None),
    ]


def test_bands_take_labels_and_sort_in_their_order_as_text(run):
    assert run.column("{bands: {bins: 2, labels: [low, high]}}", [1, 9]) == ["1: low", "2: high"]
    names = run.column("{bands: {bins: 12, method: equal_width}}", range(-30, 200))
    assert names == sorted(names)
    assert len(set(names)) == 12


def test_a_value_that_fills_most_rows_still_leaves_two_bands(run):
    assert set(run.column("{bands: 4}", [0] * 20 + [5, 6])) == {"1: under 5", "2: 5 and over"}


def test_infinite_values_are_not_fitted_to(run):
    values = [1.0, 3.0, float("inf"), float("nan")]
    assert run.column("{bands: 2}", values) == ["1: under 3", "2: 3 and over", "2: 3 and over", None]


@settings(max_examples=20)
@given(st.sets(st.integers(-1000, 1000), min_size=8, max_size=40), st.integers(2, 8))
def test_equal_frequency_bins_agree_with_cutting_the_sorted_values(run, values, bins):
    values = sorted(values)
    cuts = [n * len(values) // bins for n in range(bins + 1)]
    parts = [values[cuts[n] : cuts[n + 1]] for n in range(bins)]
    expected = [statistics.mean(part) for part in parts for _ in part]
    assert list(map(float, run.column(f"{{smooth: {bins}}}", values))) == pytest.approx(expected, abs=1e-4)


def test_fitted_values_last_until_their_rule_changes(run):
    def filler(rules, fitted):
        return run(rules, select("x, y", [(10, "a"), (None, "a")]), fitted)[1][0]

    run.column("{fill: mean}", [1, 3, None])
    first = run.fitted
    assert filler("{columns: {x: {fill: mean}, y: {trim: true}}}", first) == 2
    assert filler("{columns: {x: {fill: median}}}", first) == 10
    assert filler("{columns: {x: {fill: mean}}, fit_version: 2}", first) == 10


def test_nothing_is_recorded_of_a_column_without_values(run):
    rules = "{columns: {x: {outliers: cap, fill: mean, smooth: 2, normalize: z_score, bands: 3}}}"
    assert run(rules, "SELECT 1 AS _file, 1 AS _row, NULL::INTEGER AS x") == [None]
    assert run.fitted == Fitted()


def test_unpivoted_rows_keep_their_lineage_and_reconcile(run):
    rows = select("id, jan, feb, mar", [("a", 1, Decimal("2.5"), None), ("b", None, 4, None)])
    rows = f"SELECT * REPLACE (mar::VARCHAR AS mar) FROM ({rows})"
    found = run("{unpivot: {keep: id, name: month, value: target}}", rows)
    assert found == [("a", "feb", 2.5), ("a", "jan", 1), ("b", "feb", 4)]
    assert 2 + run.cleaned.added == len(found) + run.cleaned.filtered
    assert len(run("{unpivot: {columns: [jan, feb], keep_empty: true}}", rows)) == 4


def test_duplicates_are_found_after_spellings_and_across_loads(run):
    rules = "{columns: {x: {case: lower}}, duplicates: drop}"
    first = select("x, y", [("A", None), ("a", None), ("b", 1)])
    assert run(rules, first) == [("a", None), ("b", 1)]
    second = select("x, y", [("a", None), ("B", 1), ("b", 2)], file=2)
    assert run(rules, second, run.fitted, earlier=first) == [("b", 2)]
    assert run.cleaned.filtered == 2
    assert [row[-1] for row in run("{duplicates: {action: flag, by: x}}", second)] == [False] * 3


def test_a_filter_leaves_out_rows_for_which_it_is_unknown_before_anything_is_fitted(run):
    rows = select("x, y", [(1, 1), (100, 0), (100, None), (None, 1)])
    assert run("{where: y > 0, columns: {x: {fill: mean}}}", rows) == [(1, 1), (1, 1)]
    assert run.cleaned.filtered == 2


def test_a_sample_is_the_same_in_one_load_or_two_and_can_keep_groups_whole(run):
    rows = "SELECT 1 AS _file, range AS _row, range // 4 AS x FROM range(4000)"
    whole = run("{sample: 10%}", rows)
    assert 330 < len(whole) < 470
    assert whole == [
        x for half in ("< 999", ">= 999") for x in run("{sample: 0.1}", f"{rows} WHERE _row {half}")
    ]
    assert whole != run("{sample: {share: 10%, seed: 1}}", rows)
    groups = run("{sample: {share: 10%, by: x}}", rows)
    assert len(groups) == 4 * len(set(groups)) > 0


def test_hundreds_of_columns_can_each_have_steps(run):
    names = [f"c{n}" for n in range(300)]
    rules = ", ".join(f"{name}: {{trim: true, case: upper, fill: {{value: x}}}}" for name in names)
    assert run(f"{{columns: {{{rules}}}}}", select(", ".join(names), [(" a",) * 300])) == [("A",) * 300]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("{columns: {amont: {trim: true}}}", "Did you mean 'amount'"),
        ("{columns: {note: {fill: mean}}}", "`fill` needs numbers, but note is VARCHAR"),
        ("{columns: {amount: {missing: none}}}", "amount is INTEGER, so it cannot hold 'none'"),
        ("{columns: {note: {from: amount}}}", "that name is taken"),
        ("{columns: {amount: {bands: {edges: [2, 1]}}}}", "each greater than the one before"),
        ("{columns: {amount: {bands: {bins: 3, labels: [a]}}}}", "3 bands, but 1 labels"),
        ("{columns: {amount: {fill: {within: note}}}}", "exactly one of `method` and `value`"),
        ("{columns: {amount: {outliers: {action: cap, min: 1, factor: 2}}}}", "or fit them"),
        ("{unpivot: [amount, note]}", "amount is a number and note is VARCHAR"),
        ("{where: amont > 1}", "amont"),
        ("{where: note > 1 +}", "Cannot read"),
        ("{sample: 150%}", "cannot be '150%'"),
    ],
)
def test_a_rule_that_cannot_apply_is_named_with_its_line(run, rules, message):
    with pytest.raises(ModelError, match=message) as raised:
        run(rules, select("amount, note", [(1, "a")]))
    assert raised.value.location == "starlode.yaml:5"


def test_a_column_of_dates_is_not_blamed_on_a_marker(run):
    with pytest.raises(ModelError, match="needs numbers, but day is DATE") as raised:
        run("{columns: {day: {fill: median}}}", "SELECT 1 AS _file, 1 AS _row, DATE '2024-01-01' AS day")
    assert raised.value.hint is None
