"""The values that Mondrian's test suite publishes for FoodMart, each as one cube query."""

import json

import pytest

from tests.cube.projects import load_example, refusal

QUARTER = "date.quarter_of_year"
FIRST_HALF, SECOND_HALF = (f"revenue filter (where date.month_of_year={half})" for half in ("1..6", "7..12"))
PAYROLL = ["pay_records", "salary", "employees", "salary_per_employee"]

# Each case's measures and options, and the columns to compare, if not just the measures.
QUERIES = {
    "total_units": (["units"], {}),
    "total_promo_sales": (["promotion_revenue"], {}),
    "rollup_family": (["units"], {"by": "product.family"}, "product.family"),
    "slice_drink_usa_quarters": (
        ["units"],
        {"by": QUARTER, "where": ["product.family=Drink", "store.country=USA"], "totals": True},
        QUARTER,
    ),
    "dice_food_or_drink": (
        ["units"],
        {"by": QUARTER, "where": "product.family=Food,Drink", "totals": True},
        QUARTER,
    ),
    "slice_tv": (["revenue"], {"where": "promotion.media=TV"}),
    "half_years": (
        [f"{FIRST_HALF} as a", f"{SECOND_HALF} as b", "b - a"],
        {"by": "store.state"},
        "store.state",
    ),
    "same_name_dairy": (
        ["units", "revenue"],
        {"by": "product.department", "where": "product.department=Dairy"},
        "product.family",
        "product.department",
    ),
    "share_alcohol_wa": (
        ["100 * units filter (where product.department=Alcoholic Beverages) / units"],
        {"by": "customer.city", "where": ["customer.state=WA", "product.family=Drink"], "top": 3},
        "customer.city",
    ),
    "aggregate_of_aggregates": (
        [f"{function}(revenue per store.state)" for function in ("avg", "median", "min", "max", "stddev")],
        {},
    ),
    "qualified_customers": (
        ["customers", "revenue"],
        {"by": "customer.state", "keep": "customer: units > 10 or revenue > 10000"},
        "customer.state",
    ),
    "ytd_months": (
        ["revenue", "ytd(revenue)"],
        {"by": "date.month_of_year", "where": "date.year=1997"},
        "date.month_of_year",
    ),
    "prior_year_empty_period": (
        ["previous(revenue, year)"],
        {"by": "product.department", "where": "date.year=1998", "top": 5},
        "product.family",
        "product.department",
    ),
    "distinct_gender": (["units", "customers"], {"by": "gender", "totals": True}, "customer.gender"),
    "distinct_january": (["units", "customers"], {"where": "date=1997-01"}),
    "distinct_ca": (["customers", "customers filter (where gender=M)"], {"where": "store.state=CA"}),
    "distinct_two_states": (["customers"], {"where": "store.state=CA,WA"}),
    "distinct_media": (
        ["customers"],
        {"by": "media", "where": "media=Radio,TV", "totals": True},
        "promotion.media",
    ),
    "inventory_ca_stores": (
        ["units_shipped", "units_ordered"],
        {"by": "store.name", "where": "store.state=CA"},
        "store.city",
    ),
    "across_family_quarter": (
        ["units", "units_shipped", "100 * units_shipped / units", "profit / units_shipped"],
        {"by": ["product.family", QUARTER]},
        "product.family",
        QUARTER,
    ),
    "dimension_measures": (["store_sqft", "grocery_sqft", "stores"], {"where": "store.state=CA"}),
    "org_root": (PAYROLL, {"where": ["employee under 'Sheri Nowmer'", "date.year=1997"]}),
    "org_subtree": (PAYROLL, {"where": ["employee under 'Rebecca Kanagaki'", "date.year=1997"]}),
    "org_leaf": (PAYROLL[:2], {"where": ["employee under 'Juanita Sharp'", "date.year=1997"]}),
    "same_name_richmond_dec98": (
        ["december_units"],
        {"by": "customer.city", "where": "customer.city=Richmond"},
        "customer.state",
        "customer.city",
    ),
    "share_of_parent": (
        ["units", "100 * share(units, store)"],
        {"by": "store.city", "where": "store.state=CA", "show_empty": True, "sort": "coalesce(units, 0)"},
        "store.city",
    ),
}
DRILL_THROUGHS = {
    "through_drink": ["product.family=Drink"],
    "through_cell": ["product.family=Food", "gender=M", "marital_status=S"],
    "through_two_media": ["media=Bulk Mail,Cash Register Handout"],
    "through_overlap": ["date.quarter = '1997-Q1' or date.month = '1997-01'"],
}
RESHAPED = {"pivot_gender_family", "visual_total", "null_member_vs_total", "bottom_media"}


@pytest.fixture(scope="module")
def foodmart(tmp_path_factory, shared):
    return load_example(tmp_path_factory.mktemp("foodmart"), "foodmart", shared)


@pytest.fixture(scope="module")
def cases(shared):
    return {case["id"]: case for case in json.loads((shared / "cases/foodmart.json").read_text())}


def check(case, rows):
    """The cases put a total first or last, and the cube always last."""
    expected = sorted(case["expected"], key=lambda row: row[0] is None)
    assert len(rows) == len(expected)
    for row, wanted in zip(rows, expected, strict=True):
        plain = [one if one is None or isinstance(one, str) else float(one) for one in row]
        assert plain == pytest.approx(wanted, abs=case["tolerance"])


def test_every_case_is_asked(cases):
    assert set(cases) == {*QUERIES, *DRILL_THROUGHS, *RESHAPED}


@pytest.mark.parametrize("name", QUERIES)
def test_query(foodmart, cases, name):
    check_query(foodmart, cases[name])


def check_query(foodmart, case):
    measures, options, *levels = QUERIES[case["id"]]
    result = foodmart.query(*measures, **options).result()
    names = [*levels, *(field.name for field in result.fields if field.kind == "measure")]
    rows = [dict(zip(result.columns, row, strict=True)) for row in result.rows()]
    rows = [row | {QUARTER: f"Q{row[QUARTER]}"} if row.get(QUARTER) else row for row in rows]
    check(case, [[row[name] for name in names] for row in rows])


@pytest.mark.parametrize("name", DRILL_THROUGHS)
def test_drill_through(foodmart, cases, name):
    rows = foodmart.query("units").drill_through(where=DRILL_THROUGHS[name]).to_arrow()
    check(cases[name], [[rows.num_rows]])


def test_pivot(foodmart, cases):
    frame = foodmart.query("units", by="gender", columns="product.family").to_pandas()
    check(cases["pivot_gender_family"], frame.reset_index().to_numpy().tolist())


def test_a_subtotal_covers_only_the_members_admitted(foodmart, cases):
    where = ["product.department=Baked Goods", "product.subcategory=Bagels,Muffins"]
    rows = foodmart.query("units", by="product.subcategory", where=where, totals=True).rows()
    check(cases["visual_total"], [row[3:5] for row in rows[:3]])


def test_the_unknown_member_is_not_the_total(foodmart, cases):
    rows = foodmart.query("units", by="store.sqft", totals=True).rows()
    check(
        cases["null_member_vs_total"], [(bool(total), units) for sqft, units, total in rows if sqft is None]
    )


def test_the_smallest_members(foodmart, cases):
    rows = foodmart.query("units", by="media", sort="units", top=2).rows()
    check(cases["bottom_media"], [row[:1] for row in rows])


def test_two_facts_are_never_joined_row_by_row(foodmart):
    assert foodmart.query("units", "units_shipped", where="store.state=CA").rows() == [(74_748, 60_877)]


def test_a_level_that_one_fact_lacks_is_refused(foodmart):
    message = refusal(foodmart.query, "units", "units_shipped", by="gender")
    assert "The fact 'inventory' does not have the level customer.gender." in message


def test_a_member_with_commas_is_one_member(foodmart):
    assert foodmart.query("units", where="media=Sunday Paper, Radio, TV").rows() == [(2_726,)]
    assert foodmart.query("units", where="media='Sunday Paper', Radio, TV").rows() == [(10_400,)]


def test_a_subtree_role_gives_each_manager_all_under_them(foodmart):
    rows = foodmart.query("pay_records", by="employee_subtree", where="date.year=1997", totals=True).rows()
    records = {name: count for name, _, count, _ in rows}
    assert (records["Sheri Nowmer"], records["Rebecca Kanagaki"], records[None]) == (7_392, 24, 7_392)
