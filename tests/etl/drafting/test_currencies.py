"""Money in several currencies is measured apart."""

from decimal import Decimal

import pytest

from tests.etl.drafting.projects import draft_tables


def payments(currencies, **more):
    return [
        {"paid_on": f"2024-01-{n + 1:02}", "amount": f"{10**n}.50", "quantity": 2, "currency": code, **more}
        for n, code in enumerate(currencies)
    ]


def totals(drafted, *measures):
    drafted.warehouse.load()
    return dict(zip(measures, drafted.warehouse.query(*measures).rows()[0], strict=True))


def test_no_measure_adds_one_currency_to_another(tmp_path):
    drafted = draft_tables(tmp_path, payments=payments(["USD", "EUR", "usd ", "", "£"], amount_eur=3))
    assert "sum(amount)" not in drafted.measures.values()
    assert totals(drafted, *drafted.measures) == {
        "amount_usd": Decimal("102"),
        "amount_eur_only": Decimal("10.5"),
        "amount_gbp": Decimal("10000.5"),
        "amount_no_currency": Decimal("1000.5"),
        "quantity": 10,
        "amount_eur": 15,
        "row_count": 5,
    }


@pytest.mark.parametrize("fee_currencies", [["CHF"] * 3, ["CHF", "CHF", "SEK"]])
def test_each_amount_goes_with_its_own_currency(tmp_path, fee_currencies):
    rows = [
        {"fee_currency": fee_currency, "fee": n + 0.25, "curr": code, "amount": 10**n}
        for n, (fee_currency, code) in enumerate(zip(fee_currencies, ["USD", "EUR", "USD"], strict=True))
    ]
    fees = {"fee_chf", "fee_sek"} if "SEK" in fee_currencies else {"fee"}
    assert set(draft_tables(tmp_path, payments=rows).measures) == {
        "amount_usd",
        "amount_eur",
        *fees,
        "row_count",
    }


def test_one_currency_needs_no_split(tmp_path):
    assert "amount" in draft_tables(tmp_path, payments=payments(["USD", "USD"])).measures


def test_a_currency_s_key_is_named_by_its_table(tmp_path):
    rows = [{"currency_id": n % 2 + 1, "amount": 10**n} for n in range(4)]
    codes = [{"currency_id": 1, "code": "SEK"}, {"currency_id": 2, "code": "NOK"}]
    drafted = draft_tables(tmp_path, payments=rows, currencies=codes)
    assert totals(drafted, "amount_sek", "amount_nok") == {"amount_sek": 101, "amount_nok": 1010}


def test_a_dimension_may_say_what_the_currency_is(tmp_path):
    rows = [{"account_id": n % 3 + 1, "amount": 10**n} for n in range(4)]
    accounts = [{"account_id": n, "currency": code} for n, code in enumerate(["SEK", "NOK", "SEK"], 1)]
    drafted = draft_tables(tmp_path, payments=rows, accounts=accounts)
    assert totals(drafted, "amount_sek", "amount_nok") == {"amount_sek": 1101, "amount_nok": 10}
    assert len(drafted.warehouse.query("amount_sek", by="account").rows()) == 3


def test_prices_and_an_order_s_own_amounts_are_split_too(tmp_path):
    rows = [
        {
            "order_id": n // 2,
            "currency": ["USD", "JPY"][n // 2 % 2],
            "quantity": n + 1,
            "unit_price": f"{n}.25",
            "freight": n // 2 + 0.5,
        }
        for n in range(8)
    ]
    drafted = draft_tables(tmp_path, sales=rows)
    assert totals(drafted, "revenue_usd", "avg_unit_price_jpy", "freight_jpy") == {
        "revenue_usd": Decimal("55.5"),
        "avg_unit_price_jpy": 4.75,
        "freight_jpy": 5,
    }
