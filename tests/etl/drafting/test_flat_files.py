"""One export becomes a star, by rules that hold for any trade and any language."""

import datetime as dt
import random
from collections import Counter
from decimal import Decimal
from itertools import pairwise

import pytest

from tests.etl.drafting.projects import draft_tables

WORDS = "oak elm ash fir yew box bay fig gum lime pine teak palm pear plum date sloe lark wren dove crow swan"
TOWNS = [
    (("France", "Spain", "Italy")[n % 9 // 3], f"{WORDS.split()[n % 9]} valley", f"{word}ville")
    for n, word in enumerate(WORDS.split())
]


def day(number):
    return dt.date(2024, 1, 1) + dt.timedelta(number)


def order_lines(seed=1, orders=150):
    chance, rows = random.Random(seed), []
    for order in range(orders):
        customer, town = chance.randrange(20), chance.choice(TOWNS)
        shared = {
            "order_no": 5000 + order * 3,
            "order_date": day(order // 2),
            "customer_id": 700 + customer * 7,
            "customer_name": WORDS.split()[customer].title() + " Ltd",
            "country": town[0],
            "state": town[1],
            "city": town[2],
            "zip": 35000 + TOWNS.index(town) * 1013,
            "freight": Decimal(chance.randrange(100, 3000)) / 100,
        }
        for product in chance.sample(range(18), chance.randint(1, 4)):
            line = {
                "product_code": f"P-{product:03}",
                "product_name": WORDS.split()[product] + " chair",
                "family": "ab"[product % 6 // 3] + " range",
                "subfamily": "uvwxyz"[product % 6] + " line",
                "quantity": chance.randint(1, 9),
                "unit_price": Decimal(250 + product * 35) / 100,
                "discount": chance.choice(["0", "0.1", "0.25"]),
            }
            rows.append(shared | line)
    return rows


def freight(rows, number="order_no", amount="freight"):
    return sum({row[number]: row[amount] for row in rows}.values())


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return draft_tables(tmp_path_factory.mktemp("shop"), sales=order_lines())


def test_dimensions_and_hierarchies_are_found(shop):
    assert set(shop.model.dimensions) == {"date", "customer", "product", "place"}
    assert shop.hierarchies("product") == [["family", "subfamily", "name"]]
    assert shop.hierarchies("place") == [["country", "state", "city"]]
    assert shop.model.dimensions["customer"].label == "name"


def test_identifiers_postcodes_prices_and_rates_are_never_summed(shop):
    assert shop.sums == {"quantity", "freight", "quantity * unit_price * (1 - discount)"}


def test_an_orders_amount_is_counted_once_and_keeps_the_orders_levels(shop):
    rows = order_lines()
    in_spain = [row for row in rows if row["country"] == "Spain"]
    assert shop.one("select sum(freight) from order_totals") == freight(rows)
    assert shop.one("select sum(freight) from order_totals where place_country = 'Spain'") == freight(
        in_spain
    )
    assert "product" not in shop.model.facts["order_totals"].dimensions


@pytest.mark.parametrize("seed", range(3))
def test_totals_by_every_attribute_equal_the_sources_however_dirty_it_is(tmp_path, seed):
    chance, rows = random.Random(seed), order_lines(seed)
    for _ in range(6):
        column = chance.choice(["family", "subfamily", "state", "city", "customer_id", "product_code"])
        chance.choice(rows)[column] = chance.choice([None, chance.choice(rows)[column]])
    drafted = draft_tables(tmp_path, sales=rows)
    fact = drafted.model.facts["sales"]
    levels = {name: attribute.sql for name, attribute in fact.attributes.items()}
    for role in fact.dimensions.keys() - {"date"}:
        dimension = drafted.model.dimensions[role]
        settled = dimension.label if dimension.pick else None
        levels |= {f"{role}_{n}": a.sql for n, a in dimension.attributes.items() if n != settled}
    assert {"family", "subfamily", "country", "state", "city"} <= set(levels.values())
    for level, column in levels.items():
        expected = Counter()
        for row in rows:
            expected[row[column]] += row["quantity"]
        assert dict(drafted.sql(f"select {level}, sum(quantity) from sales group by 1")) == expected


@pytest.mark.parametrize(
    "header",
    [
        "Bestellnummer Bestelldatum Kundennummer Kundenname Land Bundesland Stadt PLZ Versandkosten "
        "Artikelnr Bezeichnung Warengruppe Untergruppe Menge Einzelpreis Rabatt",
        "num_pedido fecha id_cliente nombre_cliente país provincia ciudad código_postal envío cod_producto "
        "descripción familia subgrupo cantidad precio descuento",
        "订单编号 日期 客户编号 客户名称 国家 省份 城市 邮编 运费 产品代码 产品名称 "
        "大类 小类 数量 单价 折扣率",
        # Finnish, of which the vocabulary has no word.
        "tilaus päivä asiakas yritys maa maakunta kaupunki postinumero rahti tuote nimike ryhmä "
        "alaryhmä määrä hinta alennus",
    ],
    ids=["German", "Spanish", "Chinese", "Finnish"],
)
def test_other_languages_give_the_same_star(tmp_path, header):
    names = header.split()
    rows = [dict(zip(names, row.values(), strict=True)) for row in order_lines()]
    drafted = draft_tables(tmp_path, export=rows)
    assert {sql for sql in drafted.sums if "*" not in sql} == {names[13], names[8]}
    chains = [
        [drafted.model.dimensions[name].attributes[level].sql.lower() for level in levels]
        for name in drafted.model.dimensions
        for levels in drafted.hierarchies(name)
    ]
    lower = header.lower().split()
    assert lower[4:7] in chains
    assert [lower[11], lower[12], lower[10]] in chains
    [orders] = [fact for fact in drafted.model.facts if fact != "export"]
    [measure] = drafted.model.facts[orders].measures
    assert drafted.one(f'select sum("{measure}") from "{orders}"') == freight(rows, names[0], names[8])


def test_a_price_is_told_from_a_quantity_by_their_product(tmp_path):
    chance, rows = random.Random(2), []
    for n in range(60):
        a, b = Decimal(chance.randrange(100, 9000)) / 100, chance.randint(1, 30)
        rows.append({"päivä": day(n), "hinta": a, "kpl": b, "yhteensä": a * b})
    assert draft_tables(tmp_path, myynti=rows).sums == {"kpl", "yhteensä"}


def test_a_things_own_numbers_are_attributes_but_a_fixed_fee_adds_up(tmp_path):
    chance = random.Random(3)
    visits = [
        {
            "visit_date": day(n // 3),
            "patient_id": f"P{(patient := chance.randrange(30)):04}",
            "patient_income": 20_000 + patient * 731,
            "ward": (ward := chance.choice(["eye", "ear", "skin"])),
            "fee": {"eye": 40, "ear": 55, "skin": 70}[ward],
            "drug_amount": Decimal(chance.randrange(9000)) / 100,
            "temperature": Decimal(chance.randrange(360, 400)) / 10,
            "room": chance.randrange(100, 400),
        }
        for n in range(200)
    ]
    drafted = draft_tables(tmp_path, visits=visits)
    assert drafted.sums == {"fee", "drug_amount"}
    assert "income" in drafted.model.dimensions["patient"].attributes


def test_amounts_that_follow_the_product_because_each_row_is_one_item_add_up(tmp_path):
    rows = [
        {"date": day(n), "plan_id": n % 4, "amount": 10 + n % 4 * 5, "cost": 3 + n % 4, "qty": 1}
        for n in range(50)
    ]
    assert draft_tables(tmp_path, billing=rows).sums == {"amount", "cost", "qty"}


def test_numbers_that_name_things_are_not_summed(tmp_path):
    chance = random.Random(6)
    rows = [
        {
            "Posting Date": day(n // 6),
            "Account": 4000 + n % 15 * 100,
            "Account Name": WORDS.split()[n % 15],
            "Cost Center": chance.choice([110, 120, 330]),
            "Beleg": chance.randrange(10**8, 10**9),
            "kunta": chance.randrange(10_000, 99_999),
            "Debit": chance.randrange(5000),
        }
        for n in range(120)
    ]
    drafted = draft_tables(tmp_path, ledger=rows)
    assert drafted.sums == {"Debit"}
    assert drafted.model.dimensions["account"].label == "name"


def test_five_rows_are_enough_where_the_names_are_plain(tmp_path):
    header = ["order_id", "date", "product", "category", "qty", "unit_price", "shipping"]
    lines = [(1, "Pen", 2, 5), (1, "Mug", 1, 5), (2, "Pen", 1, 3), (3, "Ink", 3, 5), (3, "Mug", 1, 5)]
    rows = [
        dict(zip(header, (n, day(n), name, "Home" if name == "Mug" else "Office", qty, 2, fee), strict=True))
        for n, name, qty, fee in lines
    ]
    drafted = draft_tables(tmp_path, sales=rows)
    assert drafted.hierarchies("product") == [["category", "name"]]
    assert drafted.one("select sum(shipping) from order_totals") == 13


def test_a_slip_on_one_line_costs_the_orders_fact_no_dimension(tmp_path):
    rows = order_lines()
    next(a for a, b in pairwise(rows) if a["order_no"] == b["order_no"])["country"] = "zpain"
    drafted = draft_tables(tmp_path, sales=rows)
    assert drafted.one("select sum(freight), count(place_country) from order_totals") == (freight(rows), 150)
    assert "The lines of a few differ in country" in drafted.comments


def test_spreadsheet_days_and_the_word_null_are_read_for_what_they_mean(tmp_path):
    rows = [{"Date": 45292 + n, "Region": ["NULL", "NA"][n], "Amount": 5} for n in range(2)]
    found = draft_tables(tmp_path, sales=rows).sql("select date_day, region from sales order by 1")
    assert found == [(day(0), None), (day(1), "NA")]


def test_other_spellings_are_pointed_out_and_left_as_they_are(tmp_path):
    drafted = draft_tables(tmp_path, sales=[{"city": city, "amount": 1} for city in ("Lyon", "LYON", "Nice")])
    assert "Spellings such as 'LYON' and 'Lyon' in city stay apart" in drafted.comments
    assert drafted.one("select count(distinct city) from sales") == 3


def test_a_rare_other_name_is_overruled_and_a_common_one_is_another_member(tmp_path):
    rows = order_lines()
    rows[0]["customer_name"] = "see note"
    for row in [row for row in rows if row["product_code"] == "P-001"][::2]:
        row["product_name"] = "stool"
    drafted = draft_tables(tmp_path, sales=rows)
    assert drafted.model.dimensions["product"].key == ("product_code", "product_name")
    assert "1 value of product_code has more than one product_name" in drafted.comments
    assert drafted.one("select count(*) from sales where customer_name = 'see note'") == 0
    assert "takes its most common one" in drafted.comments


def test_an_attribute_stays_on_the_fact_if_rows_without_the_key_have_it(tmp_path):
    rows = [
        {"date": day(n), "customer_id": n % 12 or None, "tier": "abc"[n % 3], "amount": n * 7 % 31}
        for n in range(90)
    ]
    drafted = draft_tables(tmp_path, sales=rows)
    assert "tier stays on the fact, because 8 rows with no customer_id would lose it" in drafted.comments


def test_a_balance_is_never_added_over_dates(tmp_path):
    chance = random.Random(4)
    rows = [
        {"day": day(d), "depot": depot, "on_hand": chance.randrange(500)} for d in range(9) for depot in "ab"
    ]
    assert (
        draft_tables(tmp_path / "a", levels=rows).model.facts["levels"].measures["on_hand"].over_time
        == "last"
    )
    statement = [{"day": day(n // 3), "amount": n % 7, "balance": n * 3} for n in range(30)]
    assert draft_tables(tmp_path / "b", bank=statement).sums == {"amount"}


@pytest.mark.parametrize(
    "headers", ["Jan Feb Mar", "janvier février mars", "2024-01 2024-02 2024-03", "Jan-24 Feb-24 Mar-24"]
)
def test_months_as_columns_become_dated_rows_and_their_total_is_not_counted(tmp_path, headers):
    rows = [
        {"Year": 2024, "Team": team, **dict(zip(headers.split(), values, strict=True)), "Total": 99}
        for team, values in (("red", (1, 2, 3)), ("blue", (10, None, 30)))
    ]
    drafted = draft_tables(tmp_path, budget=rows)
    assert drafted.sums == {"budget"}
    by_month = drafted.sql("select date_month, sum(budget) from budget group by 1 order by 1")
    assert by_month == [("2024-01", 11), ("2024-02", 2), ("2024-03", 33)]


def test_a_year_and_a_month_make_a_date_role(tmp_path):
    rows = [{"Year": 2023 + n // 12, "Month": n % 12 + 1, "Visitors": n * n} for n in range(14)]
    drafted = draft_tables(tmp_path, museum=rows)
    assert drafted.one("select sum(visitors) from museum where date_quarter = '2024-Q1'") == 144 + 169


def test_a_row_number_is_no_key_so_the_next_export_replaces_nothing(tmp_path):
    rows = [{"id": n, "date": day(n), "amount": n % 5} for n in range(1, 30)]
    assert draft_tables(tmp_path, sales=rows).model.facts["sales"].key == ()


def test_awkward_names_stay_text_in_the_model(tmp_path):
    names = ["order", "a: b", "# of 'x'", 'say "hi", [ok]', "2nd", "%", "Amount €", "amount $", "select", "*"]
    names += ["line\nbreak", "date_key", "row_count", "हिन्दी", "null", "yes"]
    rows = [{name: f"v{n % 3}" if i % 2 else n % 7 + i for i, name in enumerate(names)} for n in range(9)]
    drafted = draft_tables(tmp_path, group=[row | {"date": day(n)} for n, row in enumerate(rows)])
    assert drafted.one("select count(*) from groups") == 9


def test_a_list_with_nothing_to_add_up_is_counted(tmp_path):
    drafted = draft_tables(tmp_path, guests=[{"name": "Ann", "password": "hunter2"}])
    assert drafted.measures == {"row_count": "count(*)"}
    assert drafted.model.sources["guests"].drop == ("password",)
    assert drafted.sql("select name from guests") == [("Ann",)]
