"""Types are decided on whole columns."""

import datetime as dt
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from starlode.warehouse.errors import DataError, ModelError

SOME = settings(max_examples=25)


def decimals(text):
    return [None if word == "_" else Decimal(word) for word in text.split()]


def test_a_fraction_after_thousands_of_whole_numbers_is_kept(read_column):
    result = read_column(*[1] * 30_000, "1.5")
    assert (result.types["x"], sum(result.column())) == ("DECIMAL(18,1)", Decimal("30001.5"))


@pytest.mark.parametrize(
    ("values", "numbers"),
    [
        (["$(4,533.75)", " $-   ", " $1,618.50 ", "-$3", "$-4", "($5.10)"], "-4533.75 0 1618.5 -3 -4 -5.1"),
        (["1.234,56", "-0,5", "1.000", "12"], "1234.56 -0.5 1000 12"),
        (["12%", "7.5 %", "(1%)", "0.2"], "0.12 0.075 -0.01 0.2"),
        (["1 234,5 €", "1\u00a0000 €", "−3 €"], "1234.5 1000 -3"),
        (["CHF 1'234.50", "CHF 2"], "1234.5 2"),
        (["12,34,567.80", "1,000"], "1234567.8 1000"),
        (["1500.25-", "+3", ".5"], "-1500.25 3 0.5"),
        (["1.5E+3", "2e-04", "7"], "1500 0.0002 7"),
        (["１２．５", "3"], "12.5 3"),
        (["950", "1,234", "12,500"], "950 1234 12500"),
        (["1.234", "2.500"], "1.234 2.5"),
        (["1", "NA", "n/a", "-", "NULL", "None", "#N/A", " ", "2.5"], "1 _ _ _ _ _ _ _ 2.5"),
        (["0.30000000000000004", "41.913599999999995", "-5.6843418860808e-14"], "0.3 41.9136 0"),
        (["12345678901234567.891234567891", "1"], "12345678901234567.891234567891 1"),
    ],
)
def test_numbers_are_exact_in_any_spelling(read_column, values, numbers):
    result = read_column(*values)
    assert (result.column(), result.rejects) == (decimals(numbers), [])


@pytest.mark.parametrize(
    "values",
    [
        ["007", "12"],
        ["NA", "None", "DE"],
        ["None", "None"],
        ["536365", "C536379"],
        ["12E3", "45E1"],
        ["+4930123456", "+4940123456"],
        ["1234567890123456789012", "1"],
        ["8.5", "9", "XL"],
        ["1.2.10", "1.3.11"],
        ["12-34-56", "40-47-84"],
        ["2024-01", "2024-02"],
        ["yes", "no"],
        ["true", "maybe", "false"],
        ["a ", "b", "c", " "],
        ["$5", "€6", "£7"],
    ],
)
def test_text_stays_as_written(read_column, values):
    assert read_column(*values).column() == values


def test_a_late_code_makes_the_whole_column_text_and_the_report_says_where(read_column):
    result = read_column(*["17850.0"] * 1_000, "A7")
    assert set(result.column()) == {"17850", "A7"}
    assert "x is text, because of values such as 'A7' (a.csv, row 1002)" in result.notes


def test_a_whole_number_is_one_with_or_without_a_point(read):
    result = read("x,y\n17850.0,a\n", "x,y\n17850,b\n")
    assert (result.types["x"], result.column()) == ("BIGINT", [17850, 17850])


def test_true_floats_stay_floats(read_column):
    result = read_column(repr(1 / 3), "2.5")
    assert (result.types["x"], result.column()) == ("DOUBLE", [1 / 3, 2.5])


def test_a_column_that_is_padded_throughout_is_trimmed(read_column):
    assert read_column(" None ", " High ", " Low ", "Medium").column() == ["None", "High", "Low", "Medium"]


@pytest.mark.parametrize(
    "measure", ["sum(x)", 'sum(2 * "X")', "avg(coalesce(x, 0))", "sum(case when true then x end)"]
)
def test_a_word_in_a_measured_column_is_rejected(read_column, measure):
    result = read_column(1, "two", "007", measure=measure)
    assert (result.column(), result.rejects) == ([1, 7], [(3, "x", "two", "it is not a number")])
    assert (result.batch.rows, result.batch.rejected) == (2, 1)


def test_a_column_that_is_only_counted_may_be_text(read_column):
    assert read_column(1, "C2", measure="count(distinct x) filter (x not like 'C%')").column() == ["1", "C2"]


def test_a_rare_word_among_amounts_is_rejected(read_column):
    assert read_column(*["1.5"] * 40, "oops").rejects == [(42, "x", "oops", "it is not a number")]
    assert read_column(1, 2, "#DIV/0!").rejects == [(4, "x", "#DIV/0!", "it is not a number")]


def test_amounts_in_different_units_are_not_added_up(read_column):
    assert read_column("$5", "$6", "€7", "8", measure="sum(x)").rejects[0][2:] == (
        "€7",
        "it is not a number in $, as the others are",
    )
    assert [reject[2] for reject in read_column("5%", "6%", "7", measure="sum(x)").rejects] == ["7"]


@pytest.mark.parametrize(("values", "delimiter"), [(["1.234", "5"], ";"), (["1,234", "2,500"], ",")])
def test_a_mark_that_may_be_either_stops_the_read(read_column, values, delimiter):
    with pytest.raises(DataError, match="decimal: ") as caught:
        read_column(*values, delimiter=delimiter)
    assert caught.value.location == "a.csv, row 2"
    readings = {read_column(*values, delimiter=delimiter, decimal=mark).column()[0] for mark in ".,"}
    assert readings == {1234, Decimal("1.234")}


def test_other_columns_and_earlier_loads_tell_the_mark(read):
    first = read("x;y\n1.234;0,5\n")
    assert first.column() == [1234]
    assert read("x;y\n2.000;1,250\n", after=first).rows == [(2000, Decimal("1.25"))]


def test_a_late_thousand_is_not_taken_for_one(read):
    assert read("x;y\n" + "1;0,5\n" * 500 + "1.000;0,5\n").column()[-1] == 1000


def test_each_file_may_have_its_own_mark(read):
    result = read("x,y\n1.5,a\n1.250,b\n", "x;y\n2,5;c\n1.250;d\n")
    assert result.column() == decimals("1.5 1.25 2.5 1250")


@SOME
@given(
    numbers=st.lists(st.decimals(-(10**12), 10**12, places=2), min_size=1, max_size=5),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    form=st.sampled_from([("{}", "-{}"), ("${}", "(${})"), ("{} €", "-{} €"), ("{}", "{}-")]),
)
def test_formatted_amounts_come_back_exactly(read_column, numbers, marks, form):
    spelled = [form[n < 0].format(f"{abs(n):,.2f}".translate(str.maketrans(",.", marks))) for n in numbers]
    assert read_column(*spelled).column() == numbers


DAYS = [dt.date(2019, 1, 3), dt.date(2022, 12, 30)]


@pytest.mark.parametrize(
    "values",
    [
        ["03/01/19", "30/12/22"],
        ["1/3/2019", "12/30/2022"],
        ["03.01.2019", "30.12.2022"],
        ["2019-01-03", "30-12-2022"],
        ["2019/1/3", "2022.12.30"],
        ["3-Jan-19", "30 DECEMBER 2022"],
        ["Jan 3rd, 2019", "Friday, December 30, 2022"],
        ["03JAN2019", "30DEC2022"],
        ["3. Jänner 2019", "30. Dez. 2022"],
        ["3 janv. 2019", "30 DÉCEMBRE 2022"],
        ["3 de enero de 2019", "30-dic-22"],
        ["3 stycznia 2019", "30 grudnia 2022"],
        ["3 января 2019 г.", "30.дек.22"],
        ["2019-01-03 00:00:00.000", "2022-12-30T00:00"],
    ],
)
def test_dates_are_read_in_any_spelling(read_column, values):
    result = read_column(*values, "n/a")
    assert (result.types["x"], result.column()) == ("DATE", [*DAYS, None])


@pytest.mark.parametrize(
    "names",
    [
        "Jan Feb Mrz Apr Mai Jun Jul Aug Sep Okt Nov Dez",
        "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
        "gen feb mar apr mag giu lug ago set ott nov dic",
        "sty lut mar kwi maj cze lip sie wrz paź lis gru",
    ],
)
def test_months_in_other_languages_are_told_apart(read_column, names):
    values = [f"5 {name} 2024" for name in names.split()]
    assert read_column(*values).column() == [dt.date(2024, month, 5) for month in range(1, 13)]


@pytest.mark.parametrize(("name", "month"), [("listopada", 11), ("lis", 11), ("lip", 7)])
def test_a_month_that_may_be_croatian_is_polish_only_beside_another_polish_one(read_column, name, month):
    value, day = f"5 {name} 2024", dt.date(2024, month, 5)
    assert read_column(value).column() == [value]
    with pytest.raises(DataError, match="one month in Polish and another in Croatian"):
        read_column(value, date="x")
    with pytest.raises(DataError, match="one month in Polish and another in Croatian"):
        read_column(value, after=read_column("2024-01-05"))
    earlier = read_column(value, "5 grudnia 2024")
    assert earlier.column()[0] == day
    assert read_column(value, after=read_column("2024-01-05", after=earlier)).column() == [day]


@pytest.mark.parametrize("value", ["5 jui 2024", "12 boxes 24", "10 marbles 50"])
def test_a_word_that_names_no_one_month_stays_text(read_column, value):
    assert read_column(value).column() == [value]


def test_times_are_read_in_any_spelling(read_column):
    result = read_column("1/13/2024 1:05 PM", "1/2/2024 12:00:01.5 am", "1/2/2024 23:59", "1/2/2024")
    assert list(map(str, result.column())) == [
        "2024-01-13 13:05:00",
        "2024-01-02 00:00:01.500000",
        "2024-01-02 23:59:00",
        "2024-01-02 00:00:00",
    ]


def test_times_with_offsets_are_instants_and_others_are_in_the_models_zone(read_column):
    values = [
        "2024-01-01T23:30:00-05:00",
        "2024-01-02T04:30Z",
        "2 Jan 2024 06:30:00 +0200",
        "2024-01-02 05:30",
    ]
    result = read_column(*values, zone="Europe/Berlin")
    assert result.fetch("SELECT DISTINCT CAST(x AS VARCHAR) FROM {}") == [("2024-01-02 04:30:00+00",)]


def test_dates_that_fit_both_orders_stop_the_read(read_column):
    with pytest.raises(DataError, match=r"'01/02/2024' in 'x'(.|\n)*date_format") as caught:
        read_column("01/01/2024", "01/02/2024")
    assert caught.value.location == "a.csv, row 3"
    for setting, month in (("dd/mm/yyyy", 2), ("%m/%d/%Y", 1), ("DD.MM.YY hh:mm", 2)):
        assert read_column("01/02/2024", date_format=setting).column()[0].month == month


def test_one_late_date_decides_the_order_of_all(read_column):
    assert read_column(*["01/02/2024"] * 3_000, "13/02/2024").column()[0] == dt.date(2024, 2, 1)


def test_other_columns_and_earlier_loads_tell_the_order(read):
    first = read("x,y\n01/02/2024,01/13/2024\n")
    assert first.column() == [dt.date(2024, 1, 2)]
    assert read("x,y\n03/04/2024,03/05/2024\n", after=first).column() == [dt.date(2024, 3, 4)]
    with pytest.raises(DataError, match="'25/04/2024' in 'x' has the day first"):
        read("x,y\n03/04/2024,\n25/04/2024,\n", after=first)


def test_dates_in_both_orders_are_never_mixed_in_silence(read_column):
    result = read_column("13/01/2024", "14/01/2024", "01/15/2024")
    assert result.rejects == [(4, "x", "01/15/2024", "it is not a date with the day first")]


def test_an_impossible_date_is_rejected(read_column):
    result = read_column("2024-02-28", "2024-02-30", date="x")
    assert result.rejects == [(3, "x", "2024-02-30", "it is not a date")]


@pytest.mark.parametrize(
    ("value", "setting"),
    [
        ("19/01/03", "yy/mm/dd"),
        ("20190103", "%Y%m%d"),
        ("03012019", "ddmmyyyy"),
        ("2019 day 003", "%Y day %j"),
    ],
)
def test_a_date_format_reads_what_no_guess_would(read_column, value, setting):
    assert read_column(value, date_format=setting).column() == DAYS[:1]


@pytest.mark.parametrize("setting", ["%Y-%Q", "day first"])
def test_a_wrong_date_format_is_an_error_of_the_model(read_column, setting):
    with pytest.raises(ModelError, match="date_format"):
        read_column("1", date_format=setting)


@SOME
@given(
    days=st.lists(st.dates(dt.date(1970, 1, 1), dt.date(2068, 1, 1)), max_size=5),
    form=st.sampled_from(
        ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%m-%d-%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d"]
    ),
)
def test_formatted_dates_come_back(read_column, days, form):
    days = [*days, dt.date(2024, 5, 31)]
    assert read_column(*(day.strftime(form) for day in days)).column() == days


@pytest.mark.parametrize(
    ("type_", "values", "expected", "rejected"),
    [
        ("text", ["1.10", "1.1", "NA"], ["1.10", "1.1", "NA"], []),
        ("integer", ["007", "2.0", "2.5", "x"], [7, 2], ["2.5", "x"]),
        ("decimal", ["007.5"], [Decimal("7.5")], []),
        ("float", ["1", "2.5", "1.0e+300"], [1.0, 2.5, 1e300], []),
        ("date", ["20190103", "43468", "2019-01-03 10:00", "7"], [DAYS[0]] * 3, ["7"]),
        ("timestamp", ["2019-01-03", "43468.5"], [dt.datetime(2019, 1, 3), dt.datetime(2019, 1, 3, 12)], []),
        ("boolean", ["Yes", "0", "perhaps"], [True, False], ["perhaps"]),
    ],
)
def test_a_declared_type_is_kept_and_other_values_are_rejected(
    read_column, type_, values, expected, rejected
):
    result = read_column(*values, types={"X": type_})
    assert (result.column(), [reject[2] for reject in result.rejects]) == (expected, rejected)


def test_a_wide_table_of_spelt_out_values_is_read_like_a_narrow_one(read):
    header = [f"x{n}" for n in range(70)]
    rows = [[f"${row}.50"] * 10 + ["word"] * 59 + [f"{row + 13}/1/2024"] for row in range(3)]
    rows[1][-1] = "31/2/2024"
    result = read("\n".join(map(",".join, [header, *rows])), types={"x69": "date"})
    assert result.column("x0") == result.column("x9") == decimals("0.5 2.5")
    assert result.column("x69") == [dt.date(2024, 1, 13), dt.date(2024, 1, 15)]
    assert [reject[:3] for reject in result.rejects] == [(3, "x69", "31/2/2024")]


def test_nulls_mean_missing_in_every_column(read):
    assert read("a,b\nNULL,-999\nNA,1\n", nulls=("NULL", "-999")).rows == [(None, None), ("NA", 1)]


def test_east_asian_dates_and_currencies_are_read(read_column):
    days = [dt.date(2024, 1, 5), dt.date(2024, 12, 31)]
    assert read_column("2024年1月5日", "2024年12月31日").column() == days
    assert read_column("2024년 1월 5일", "2024년 12월 31일").column() == days
    assert read_column("2024年1月5日 14:05").column() == [dt.datetime(2024, 1, 5, 14, 5)]
    assert read_column("1,200円", "300円").column() == [1200, 300]
