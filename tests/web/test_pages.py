"""The explorer's pages, links and guards, through the WSGI application."""

import html
import re
import socket
from decimal import Decimal

import pytest

import starlode
from starlode.web.app import Explorer, create_app
from tests.cube.projects import load
from tests.web.conftest import AWKWARD


def visitor(warehouse):
    client = create_app(warehouse, "secret").test_client()
    client.get("/?token=secret")
    return client


@pytest.fixture(scope="module")
def client(shop):
    return visitor(shop)


def get(client, address, **parameters):
    response = client.get(address, query_string=parameters or None, follow_redirects=True)
    assert response.status_code == 200, response.text
    return response.text


def links(page, path):
    """Each link's address and text."""
    found = re.findall(rf'<a href="({path}\?[^"]*)">([^<]*)</a>', page)
    return [(html.unescape(address), html.unescape(text)) for address, text in found]


def number(text):
    return Decimal(text.replace(",", ""))


def command(page):
    return html.unescape(re.search('aria-label="Command">(.*?)</pre>', page, re.S)[1])


@pytest.mark.parametrize(
    "address", ["/", "/table.csv?measures=revenue", "/loads", "/?token=guess", "/?token=é"]
)
def test_nothing_is_shown_without_the_token(shop, address):
    response = create_app(shop, "secret").test_client().get(address)
    assert response.status_code == 403
    assert "shop" not in response.text and "secret" not in response.text


def test_another_host_name_is_refused_even_with_the_token(client):
    assert client.get("/?token=secret", headers={"Host": "elsewhere.example"}).status_code == 400


def test_only_reading_is_served(client):
    assert client.post("/?measures=revenue").status_code == 405
    assert "default-src 'none'" in client.get("/star").headers["Content-Security-Policy"]


@pytest.mark.parametrize("option", ["measures", "where", "having", "sort", "keep"])
@pytest.mark.parametrize(
    "sql",
    [
        "(SELECT content FROM read_text('{}'))",
        "(FROM '{}')",
        "getenv('HOME')",
        "1; COPY (FROM dim_date) TO '{}'",
    ],
)
def test_an_address_cannot_read_or_write_outside_the_star(client, tmp_path, option, sql):
    private = tmp_path / "private.csv"
    private.write_text("confidential")
    test = {"where": "customer.city = {}", "keep": "customer: revenue > {}"}.get(option, "revenue + {}")
    parameters = [
        ("measures", "revenue"),
        ("by", "customer.city"),
        (option, test.format(sql.format(private))),
    ]
    response = client.get("/", query_string=parameters)
    assert response.status_code == 400 and "confidential" not in response.text
    assert private.read_text() == "confidential"


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("/?measures=revnue", "Did you mean"),
        ("/?measures=revenue&top=many", "top cannot be"),
        ("/?measures=revenue&totals=maybe", "totals cannot be"),
        ("/?measures=revenue&page=-1", "page cannot be"),
        ("/?measures=stock&by=customer.city", "customer"),
        ("/filter?measures=revenue", "Bad Request"),
    ],
)
def test_a_mistake_is_explained(client, address, message):
    response = client.get(address)
    assert response.status_code == 400 and message in response.text


def test_the_rows_behind_each_cell_add_up_to_it_totals_included(client):
    where = ["date.day=2024-03-01..2024-03-02", "customer.country=France"]
    page = get(
        client, "/", measures="revenue", by="customer.city", columns="sales.channel", where=where, totals=1
    )
    cells = links(page, "/rows")
    assert len(cells) > 8
    for address, text in cells:
        rows = client.get(address.replace("/rows", "/rows.json"), buffered=True).json
        assert sum(Decimal(str(row["revenue"])) for row in rows) == number(text)


def test_each_awkward_member_leads_to_its_own_number(awkward):
    client = visitor(awkward)
    page = get(client, "/?measures=amount&by=sales.name")
    assert "<script>alert" not in page
    members = links(page, "/drill")
    assert {text for _, text in members} == {*AWKWARD, "(unknown)"}
    amounts = {name: amount for (_, name), (_, amount) in zip(members, links(page, "/rows"), strict=True)}
    for address, name in members:
        assert links(get(client, address), "/rows")[0][1] == amounts[name]
        ticked = get(client, "/filter", measures="amount", level="sales.name", member=[name, "b"], apply="")
        assert number(links(ticked, "/rows")[0][1]) == sum(number(amounts[own]) for own in {name, "b"})


def test_a_filter_opens_with_its_members_ticked(awkward):
    page = get(
        visitor(awkward), "/filter", measures="amount", level="sales.name", where="sales.name!='a,b',a"
    )
    assert re.findall(r'value="([^"]*)" checked', page) == ["a,b", "a", "exclude"]


def test_rolling_up_restores_the_filter_from_before_the_drill(client):
    start = get(client, "/", measures="revenue", by="customer.country", where="customer.country=France,Spain")
    drilled = get(client, links(start, "/drill")[0][0])
    assert command(drilled).endswith("--where customer.country=France")
    [up] = [address for address, text in links(drilled, "/") if text == "customer.country"]
    assert command(get(client, up)) == command(start)


def test_a_wide_pivot_is_paged_both_ways(client, shop):
    page = get(client, "/?measures=units&by=customer&columns=date.week&page=2&across=2")
    assert "101–200 of" in page and "49–96 of" in page
    address, text = links(page, "/rows")[-1]
    rows = client.get(address.replace("/rows", "/rows.json"), buffered=True).json
    assert sum(row["units"] for row in rows) == number(text)


def test_a_download_is_the_whole_table(client, shop):
    response = client.get("/table.csv?measures=revenue&by=customer&page=2", buffered=True)
    assert response.text == shop.query("revenue", by="customer").to_text("csv")


def test_a_load_shows_on_the_next_page_with_its_rejects(tmp_path):
    model = """
        sources: {lines: {path: "*.csv", types: {amount: integer}, max_rejects: 5}}
        facts: {sales: {source: lines, measures: {amount: sum(amount)}}}
    """
    warehouse = load(tmp_path, model, first="name,amount\na,5\n")
    client = visitor(warehouse)
    assert links(get(client, "/"), "/rows")[0][1] == "5"
    (tmp_path / "second.csv").write_text("name,amount\nb,7\nc,<b>many</b>\n")
    starlode.open(tmp_path).load()
    assert links(get(client, "/"), "/rows")[0][1] == "12"
    assert "&lt;b&gt;many" in get(client, "/loads")
    assert "sales" in get(client, "/star")


def test_why_and_rules_keep_to_the_slice(client):
    where = ["date.year=2024", "date.quarter=2024-Q2", "customer.country=France"]
    page = get(client, "/why", measures="revenue", where=where)
    assert (
        command(page)
        == "starlode mine why revenue --slice date.quarter=2024-Q2 --where customer.country=France"
    )
    page = get(client, "/rules", measures="revenue", where="product.category=Outdoors")
    assert "Tent" in page and "Candle" not in page and "data:image/svg" in page
    assert 'role="alert"' in get(client, "/rules", measures="revenue", min_support="lots")


def test_a_port_that_is_taken_is_named(shop):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(starlode.UsageError, match="port"):
        Explorer(shop, taken.getsockname()[1])


def test_a_member_called_unknown_and_the_unknown_member_lead_to_their_own_rows(tmp_path):
    model = """
        sources: {lines: {path: lines.csv}}
        facts: {sales: {source: lines, attributes: [name], measures: {amount: sum(amount)}}}
    """
    client = visitor(load(tmp_path, model, lines="name,amount\n(unknown),5\n,7\n"))
    page = get(client, "/?measures=amount&by=sales.name")
    assert [links(get(client, address), "/rows")[0][1] for address, _ in links(page, "/drill")] == ["5", "7"]


def test_a_typed_address_means_what_it_says(client):
    page = get(client, "/?by=customer.country&where=date.year=2024&totals=false")
    assert command(page).endswith("revenue --by customer.country --where date.year=2024")


def test_why_explains_the_narrowest_period_whatever_the_order(client):
    page = get(client, "/why", measures="revenue", where=["date.month=2024-05", "date.year=2024"])
    assert command(page).endswith("--slice date.month=2024-05")


@pytest.mark.parametrize(
    "place",
    [
        "/why explain",
        "/why slice",
        "/why against",
        "/rules basket",
        "/rules item",
        "/rows cell",
        "/rows measure",
    ],
)
def test_the_other_tabs_cannot_read_outside_the_star(client, tmp_path, place):
    private = tmp_path / "private.csv"
    private.write_text("confidential")
    path, name = place.split()
    sql = f"(SELECT content FROM read_text('{private}'))"
    for text in (sql, f"customer.city = {sql}", f"revenue + length({sql})", str(private)):
        page = client.get(path, query_string={"measures": "revenue", name: text})
        assert page.status_code < 500 and 'role="alert"' in page.text and "confidential" not in page.text
